# The tests check that each `wrong` example gets its rule's finding, and that each `right` one gets none.
shm-too-small:
  cause: shm
  summary: /dev/shm is too small for the job's ranks and DataLoader workers
  why: >-
    A container gets 64 MiB of /dev/shm unless it asks for more. NCCL keeps its buffers there, and DataLoader
    workers pass every batch through it. It is an error if the size is below what the file shows that the
    job needs. It is a warning if the size is below the likely peak, or is the default while the need is unknown.
  symptom: '"exitcode: -7" (SIGBUS), or "No space left on device"'
  source: NVIDIA/nccl src/transport/shm.cc; DataLoader use was measured
  wrong: docker run --gpus 4 my-image torchrun --nproc_per_node=4 train.py
  right: docker run --gpus 4 --shm-size=8g my-image torchrun --nproc_per_node=4 train.py
shm-under-build:
  cause: shm
  summary: "shm_size is under build:, where it applies only while the image is built"
  why: Compose accepts the key in both places. Under build, the running container keeps 64 MiB.
  symptom: '"exitcode: -7" (SIGBUS), or "No space left on device"'
  source: measured on Compose 1.29 and 5.5
  wrong: |
    services:
      train:
        build: {context: ., shm_size: 8gb}
        gpus: all
  right: |
    services:
      train:
        build: {context: .}
        shm_size: 8gb
        gpus: all
shm-after-image:
  cause: shm
  summary: --shm-size or --ipc comes after the image
  why: Everything after the image goes to the program, so Docker never sees the option.
  symptom: '"exitcode: -7" (SIGBUS), or an unknown argument'
  source: measured on Docker
  wrong: docker run --gpus all my-image python train.py --shm-size=8g
  right: docker run --gpus all --shm-size=8g my-image python train.py
shm-bad-size:
  cause: shm
  summary: The size of /dev/shm has no unit, the wrong unit, or one that is refused
  why: >-
    A bare number is bytes. In Kubernetes 8m is 0.008 bytes and 8g is refused; Docker and Compose refuse 8Gi.
  symptom: '"exitcode: -7" (SIGBUS), or a container that does not start'
  source: measured on Docker, Compose and Kubernetes 1.34
  wrong: docker run --gpus all --shm-size=8 my-image
  right: docker run --gpus all --shm-size=8g my-image
shm-not-memory:
  cause: shm
  summary: The volume at /dev/shm is on disk
  why: >-
    Docker's `-v /dev/shm` with no source makes an ordinary volume.
    An emptyDir without a medium is on the node's disk, which is slow, and the pod is evicted when it passes
    the size limit. With "memory" in lower case the API server accepts the pod, and it never starts.
  symptom: slow steps, an evicted pod, or FailedMount
  source: measured on Kubernetes 1.34
  wrong: |
    apiVersion: v1
    kind: Pod
    metadata: {name: train}
    spec:
      containers:
        - name: train
          image: my-image
          resources: {limits: {nvidia.com/gpu: 2}}
          volumeMounts: [{name: shm, mountPath: /dev/shm}]
      volumes: [{name: shm, emptyDir: {sizeLimit: 8Gi}}]
  right: &pod |
    apiVersion: v1
    kind: Pod
    metadata: {name: train}
    spec:
      containers:
        - name: train
          image: my-image
          resources: {limits: {nvidia.com/gpu: 2}}
          volumeMounts: [{name: shm, mountPath: /dev/shm}]
      volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 8Gi}}]
shm-not-mounted:
  cause: shm
  summary: The memory volume is not mounted at /dev/shm in the container that needs it
  why: A mount holds for one container and one path. Any other container or path keeps its own 64 MiB.
  symptom: '"exitcode: -7" (SIGBUS), or "No space left on device"'
  source: measured on Kubernetes 1.34
  wrong: |
    apiVersion: v1
    kind: Pod
    metadata: {name: train}
    spec:
      containers:
        - name: train
          image: my-image
          resources: {limits: {nvidia.com/gpu: 2}}
          volumeMounts: [{name: shm, mountPath: /dev/shmem}]
      volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 8Gi}}]
  right: *pod
shm-missing:
  cause: shm
  summary: There is no /dev/shm to write to
  why: IPC mode none leaves it out, and a read-only mount cannot be used.
  symptom: FileNotFoundError from a DataLoader with workers
  source: measured on Docker and Kubernetes 1.34
  wrong: docker run --gpus 2 --ipc=none my-image torchrun --nproc_per_node=2 train.py
  right: docker run --gpus 2 --shm-size=8g my-image torchrun --nproc_per_node=2 train.py
shm-below-object-store:
  cause: shm
  summary: Ray's object store is larger than /dev/shm
  why: The store is a file in /dev/shm, and Ray refuses to start if it does not fit.
  symptom: '"The configured object store size exceeds /dev/shm size"'
  source: ray-project/ray python/ray/_private/services.py
  wrong: docker run --gpus all --shm-size=8g my-image ray start --head --object-store-memory=40000000000
  right: docker run --gpus all --shm-size=48g my-image ray start --head --object-store-memory=40000000000
shm-over-memory-limit:
  cause: host-oom
  summary: /dev/shm is larger than the memory limit
  why: Files in /dev/shm count against the limit, so the container is killed before the volume is full.
  symptom: OOMKilled, or exit code 137
  source: measured on Docker and Kubernetes 1.34
  wrong: docker run --gpus all --shm-size=32g --memory=16g my-image
  right: docker run --gpus all --shm-size=32g --memory=64g my-image
memory-too-low:
  cause: host-oom
  summary: The memory limit is too low for the job to start
  why: >-
    The limit must hold every rank's process and what they put in /dev/shm. A bare number is bytes, and in
    Kubernetes the suffix m is a thousandth of a byte.
  symptom: 'OOMKilled, or "exitcode: -9"'
  source: measured on Docker and Kubernetes 1.34; the memory of a process is an estimate
  wrong: docker run --gpus 4 --ipc=host --memory=512m my-image torchrun --nproc_per_node=4 train.py
  right: docker run --gpus 4 --ipc=host --memory=64g my-image torchrun --nproc_per_node=4 train.py
no-gpu:
  cause: gpu-runtime
  summary: A GPU job is granted no GPU
  why: >-
    Such a job works only on a host whose default runtime is nvidia, where it takes every GPU.
    A request of 0 is a count, not the first GPU. NVIDIA's runtime adds only the GPUs in NVIDIA_VISIBLE_DEVICES,
    which CUDA images set and others do not. A ROCm image needs the devices /dev/kfd and /dev/dri.
  symptom: '"Found no NVIDIA driver on your system"'
  source: NVIDIA/nvidia-container-toolkit README
  wrong: docker run --ipc=host vllm/vllm-openai --model my-model
  right: docker run --ipc=host --gpus all vllm/vllm-openai --model my-model
too-few-gpus:
  cause: gpu-count
  summary: The command starts more ranks than the container has GPUs
  why: Each rank takes the device of its own number, and NCCL refuses two ranks on one GPU.
  symptom: '"invalid device ordinal", or "Duplicate GPU detected"'
  source: NVIDIA/nccl src/init.cc
  wrong: docker run --gpus 2 --ipc=host my-image torchrun --nproc_per_node=4 train.py
  right: docker run --gpus 4 --ipc=host my-image torchrun --nproc_per_node=4 train.py
gpus-unused:
  cause: gpu-count
  summary: A server is granted more GPUs than its parallel sizes use
  why: >-
    vLLM and SGLang load the model on one GPU unless they are told to shard it. The other GPUs stay idle,
    and a model that needs them all runs out of memory on the first.
  symptom: '"CUDA out of memory" on GPU 0, while the others are empty'
  source: vllm-project/vllm vllm/config/parallel.py, where each parallel size is 1 by default
  wrong: docker run --gpus 2 --ipc=host vllm/vllm-openai --model my-model
  right: docker run --gpus 2 --ipc=host vllm/vllm-openai --model my-model --tensor-parallel-size 2
gpus-quoting:
  cause: gpu-count
  summary: A list of devices reaches Docker without its inner quotes
  why: >-
    Docker reads the value of --gpus as CSV. Unquoted, device=0,1 is a device and a count, and does not start;
    device=1,0 and 0,1 silently give one GPU.
  symptom: '"cannot set both Count and DeviceIDs on device request", or too few GPUs'
  source: docker/cli opts/gpus.go; measured
  wrong: docker run --gpus "device=0,1" --ipc=host my-image
  right: docker run --gpus '"device=0,1"' --ipc=host my-image
gpus-repeated:
  cause: gpu-count
  summary: Several GPU requests override each other
  why: >-
    Under NVIDIA's hook each request sets NVIDIA_VISIBLE_DEVICES anew, so only the last one counts. Through
    CDI, which Docker 29.2 and later try first, the requests add up. Either way, a request overrules the
    container's own NVIDIA_VISIBLE_DEVICES.
  symptom: fewer or other GPUs than were asked for
  source: measured on Docker Engine 20.10; moby/moby daemon/devices_nvidia_linux.go
  wrong: docker run --gpus device=0 --gpus device=1 --ipc=host my-image
  right: docker run --gpus '"device=0,1"' --ipc=host my-image
gpus-after-image:
  cause: gpu-runtime
  summary: --gpus comes after the image
  why: Everything after the image goes to the program, so Docker never sees the option.
  symptom: '"Found no NVIDIA driver on your system"'
  source: measured on Docker
  wrong: docker run --ipc=host my-image --gpus all
  right: docker run --ipc=host --gpus all my-image
gpu-request-invalid:
  cause: gpu-count
  summary: The GPU request is one that the engine refuses
  why: >-
    In Compose, count and device_ids exclude each other, ids are strings, and capabilities are required.
    In Kubernetes, a GPU is asked for in whole numbers.
  symptom: the container or pod is refused
  source: measured on Compose 1.29 and 5.5, and Kubernetes 1.34
  wrong: |
    services:
      train:
        image: my-image
        ipc: host
        gpus: [{count: 2, device_ids: ["0", "1"]}]
  right: |
    services:
      train:
        image: my-image
        ipc: host
        gpus: [{device_ids: ["0", "1"]}]
gpu-request-unlike-limit:
  cause: gpu-count
  summary: A pod's GPU request has no limit, or differs from it
  why: GPUs cannot be overcommitted. Only a webhook, such as GKE Autopilot's, fills in a missing limit.
  symptom: '"Limit must be set for non overcommitable resources"'
  source: measured on Kubernetes 1.34
  wrong: |
    apiVersion: v1
    kind: Pod
    metadata: {name: train}
    spec:
      containers:
        - name: train
          image: my-image
          resources: {requests: {nvidia.com/gpu: 1}}
  right: &one-gpu |
    apiVersion: v1
    kind: Pod
    metadata: {name: train}
    spec:
      containers:
        - name: train
          image: my-image
          resources: {limits: {nvidia.com/gpu: 1}}
gpu-resource-misspelt:
  cause: gpu-count
  summary: The GPU resource's name is misspelt
  why: The API server accepts any name with a domain, and the pod waits for a node that offers it.
  symptom: a pod that stays Pending with "Insufficient nvidia.com/gpus"
  source: measured on Kubernetes 1.34
  wrong: |
    apiVersion: v1
    kind: Pod
    metadata: {name: train}
    spec:
      containers:
        - name: train
          image: my-image
          resources: {limits: {nvidia.com/gpus: 1}}
  right: *one-gpu
cuda-visible-devices:
  cause: gpu-count
  summary: CUDA_VISIBLE_DEVICES names devices that the container does not have
  why: >-
    Granted GPUs are numbered from 0 inside the container, whatever their numbers on the host. CUDA drops the
    first entry that names no device and all after it; "all" is such an entry.
  symptom: '"No CUDA GPUs are available"'
  source: NVIDIA, "CUDA Environment Variables"
  wrong: docker run --gpus '"device=4,5"' -e CUDA_VISIBLE_DEVICES=4,5 --ipc=host my-image
  right: docker run --gpus '"device=4,5"' --ipc=host my-image
nvidia-visible-devices-in-pod:
  cause: gpu-count
  summary: A pod sets NVIDIA_VISIBLE_DEVICES
  why: The device plugin passes its allocation in this variable. The pod's own value replaces it.
  symptom: two pods on one GPU, or out of GPU memory
  source: measured on Kubernetes 1.34 with a stand-in device plugin
  wrong: |
    apiVersion: v1
    kind: Pod
    metadata: {name: train}
    spec:
      containers:
        - name: train
          image: my-image
          env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]
          resources: {limits: {nvidia.com/gpu: 1}}
  right: *one-gpu
driver-capabilities:
  cause: gpu-runtime
  summary: The driver capabilities leave out one that the job needs
  why: >-
    Under NVIDIA's hook, naming any capability drops the default pair. CUDA needs compute, and NCCL also needs
    utility. NVENC needs video, and EGL needs graphics. The hook refuses a name that it does not know.
    Docker 29.2 and later try CDI first, which mounts every library and reads no capability.
  symptom: '"libcuda.so.1: cannot open shared object file"'
  source: NVIDIA/nvidia-container-toolkit internal/config/image/capabilities.go
  wrong: docker run --gpus 1 -e NVIDIA_DRIVER_CAPABILITIES=utility vllm/vllm-openai --model my-model
  right: docker run --gpus 1 -e NVIDIA_DRIVER_CAPABILITIES=compute,utility vllm/vllm-openai --model my-model
mig-several-slices:
  cause: mig
  summary: One container holds several MIG slices
  why: >-
    Before driver R570 a CUDA process sees only the first slice, and the memory of slices never adds up.
    The ranks of one container also share a host name, so NCCL takes two slices of one GPU for the same device.
  symptom: '"device >= 0 && device < num_gpus", or "Duplicate GPU detected"'
  source: NVIDIA, "MIG User Guide"; NVIDIA/nccl src/init.cc
  wrong: docker run --gpus '"device=0:0,0:1"' --ipc=host my-image torchrun --nproc_per_node=2 train.py
  right: docker run --gpus device=0:0 --ipc=host my-image torchrun --nproc_per_node=1 train.py
mig-nccl:
  cause: mig
  summary: A job spans MIG slices, and nothing shows that it uses gloo
  why: >-
    NCCL refuses two slices of one GPU whose ranks share a host name or an NCCL_HOSTID, and that is an error.
    If each has its own NCCL_HOSTID, NCCL joins them over TCP, which NVIDIA does not support.
    From 2.31.2 its support is
    experimental. An argument such as --backend gloo, or the label containerize.backend=gloo, shows that the
    script does not use NCCL.
  symptom: '"Duplicate GPU detected"'
  source: NVIDIA/nccl src/init.cc, and issue 1716
  wrong: docker run --gpus device=0:0 --network job my-image torchrun --nnodes=2 --master_addr=node0 train.py
  right: >-
    docker run --gpus device=0:0 --network job my-image torchrun --nnodes=2 --master_addr=node0 train.py
    --backend gloo
mig-slice-name:
  cause: mig
  summary: The MIG slice's name is misspelt, or the card has no such slice
  why: Kubernetes names a slice by its type, as nvidia.com/mig-1g.10gb. Docker takes a UUID or GPU:SLICE.
  symptom: a pod that stays Pending, or "unknown device"
  source: NVIDIA/k8s-device-plugin README; NVIDIA/mig-parted
  wrong: docker run --gpus device=1g.10gb my-image
  right: docker run --gpus device=0:0 my-image
env-misspelt:
  cause: env
  summary: A variable looks like one of NCCL's or torch's, but nothing reads it
  why: Unknown variables are ignored silently. A name that is close to no known one is only a note.
  symptom: a setting that has no effect
  source: the source of NCCL 2.3.5 to 2.30.7, and torch's headers
  wrong: docker run --gpus 2 --ipc=host -e NCCL_P2P_DISABLED=1 my-image
  right: docker run --gpus 2 --ipc=host -e NCCL_P2P_DISABLE=1 my-image
env-bad-value:
  cause: env
  summary: A variable of NCCL's or torch's has a value that is not read as meant
  why: NCCL reads numbers as C does, so true is 0 and 4M is 4. It ignores a word that it does not know.
  symptom: a setting that has no effect
  source: NVIDIA/nccl src/misc/param.cc
  wrong: docker run --gpus 2 --ipc=host -e NCCL_P2P_DISABLE=true my-image
  right: docker run --gpus 2 --ipc=host -e NCCL_P2P_DISABLE=1 my-image
env-renamed:
  cause: env
  summary: A variable has another name in the image's version of torch or NCCL
  why: torch 2.2 put TORCH_ in front of its NCCL_ variables, and NCCL has dropped some of its own.
  symptom: a deprecation warning, or a setting that has no effect
  source: torch's ProcessGroupNCCL.hpp from 1.13 to 2.14; the source of NCCL
  wrong: docker run --gpus 2 --ipc=host -e TORCH_NCCL_ASYNC_ERROR_HANDLING=1 pytorch/pytorch:2.1.2-cuda12.1-cudnn8-devel
  right: docker run --gpus 2 --ipc=host -e NCCL_ASYNC_ERROR_HANDLING=1 pytorch/pytorch:2.1.2-cuda12.1-cudnn8-devel
env-not-exported:
  cause: env
  summary: A setting is made in a shell, and never reaches the job
  why: An assignment alone is not exported, and Docker passes on only the variables that -e names.
  symptom: a setting that has no effect
  source: POSIX, "Shell Command Language"
  wrong: docker run --gpus 2 --ipc=host my-image bash -c 'NCCL_P2P_DISABLE=1; torchrun train.py'
  right: docker run --gpus 2 --ipc=host my-image bash -c 'export NCCL_P2P_DISABLE=1; torchrun train.py'
env-debug-leftover:
  cause: env
  summary: A debugging setting slows the job
  why: These settings serialise, check or log every operation. They help to find a bug and cost on every step.
  symptom: slow steps
  source: NCCL's guide to environment variables; PyTorch, "Distributed communication package"
  wrong: docker run --gpus 2 --ipc=host -e CUDA_LAUNCH_BLOCKING=1 my-image
  right: docker run --gpus 2 --ipc=host my-image
rendezvous-address:
  cause: network
  summary: The rendezvous address cannot work
  why: >-
    Loopback is each container's own. A container's name must exist, and a pod's name resolves only as
    POD.SUBDOMAIN, through a headless Service named after the subdomain.
  symptom: '"The client socket has failed to connect", then a time-out'
  source: measured on Docker and Kubernetes 1.34
  wrong: docker run --gpus 1 --network job my-image torchrun --nnodes=2 --node_rank=1 --master_addr=localhost train.py
  right: docker run --gpus 1 --network job my-image torchrun --nnodes=2 --node_rank=1 --master_addr=node0 train.py
rendezvous-members:
  cause: network
  summary: The job's nodes do not add up to the number that it waits for
  why: Every node needs a rank of its own below the node count, and all must run at once.
  symptom: a hang at start, then a time-out
  source: pytorch/pytorch torch/distributed/run.py
  wrong: docker run --gpus 1 --network host my-image torchrun --nnodes=2 --node_rank=2 --master_addr=node0 train.py
  right: docker run --gpus 1 --network host my-image torchrun --nnodes=2 --node_rank=1 --master_addr=node0 train.py
sbatch-ignored:
  cause: syntax
  summary: A request of a batch script is below its first command
  why: sbatch reads directives only up to the first line that is neither blank nor a comment, and says nothing of the rest.
  symptom: a job with no GPU, or with the partition's default size
  source: Slurm's manual of sbatch; measured on Slurm 22.05
  wrong: |
    #!/bin/bash
    set -e
    #SBATCH --gres=gpu:4
    srun torchrun --nproc_per_node=4 train.py
  right: |
    #!/bin/bash
    #SBATCH --gres=gpu:4
    set -e
    srun torchrun --nproc_per_node=4 train.py
rendezvous-port:
  cause: network
  summary: Two jobs on the host's network use the same rendezvous port
  why: Rank 0 of each job listens on its port, 29500 by default. The second job to start cannot.
  symptom: '"address already in use"'
  source: pytorch/pytorch torch/distributed/run.py
  wrong: |
    docker run -d --gpus device=0 --network host my-image torchrun a.py
    docker run -d --gpus device=1 --network host my-image torchrun b.py
  right: |
    docker run -d --gpus device=0 --network host my-image torchrun a.py
    docker run -d --gpus device=1 --network host my-image torchrun --master_port=29501 b.py
network-mode:
  cause: network
  summary: The container's network does not reach the other nodes
  why: >-
    Ranks tell each other their own addresses and open more ports, so a bridge with one published port
    does not span hosts. Docker's default bridge resolves no container names.
  symptom: '"Connection refused" or "No route to host" after the rendezvous'
  source: NCCL's troubleshooting guide; measured on Docker
  wrong: docker run --gpus 1 -p 29500:29500 my-image torchrun --nnodes=2 --master_addr=192.0.2.1 train.py
  right: docker run --gpus 1 --network host my-image torchrun --nnodes=2 --master_addr=192.0.2.1 train.py
network-interface:
  cause: network
  summary: NCCL or gloo is pointed at an interface that the container lacks
  why: Off the host's network a container has only eth0 and lo, whatever the host's interfaces are called.
  symptom: '"Bootstrap : no socket interface found", or "Unable to find address for"'
  source: measured with gloo on Docker; NVIDIA/nccl src/misc/socket.cc
  wrong: docker run --gpus 2 --ipc=host -e NCCL_SOCKET_IFNAME=ens5 my-image torchrun --nproc_per_node=2 train.py
  right: docker run --gpus 2 --ipc=host -e NCCL_SOCKET_IFNAME=eth0 my-image torchrun --nproc_per_node=2 train.py
memlock-too-low:
  cause: memlock
  summary: A container with InfiniBand or EFA devices may lock too little memory
  why: RDMA pins the memory that it registers. A pod cannot set the limit, so it needs IPC_LOCK, or a node that raises it.
  symptom: '"ibv_reg_mr failed" or "Cannot allocate memory"'
  source: NCCL's troubleshooting guide
  wrong: docker run --gpus all --ipc=host --device /dev/infiniband my-image
  right: docker run --gpus all --ipc=host --device /dev/infiniband --ulimit memlock=-1 my-image
pids-too-low:
  cause: limits
  summary: The limit on processes and threads is too low
  why: Every thread counts, and each rank has dozens. The thresholds are estimates.
  symptom: '"Resource temporarily unavailable", or "can''t start new thread"'
  source: measured on Docker
  wrong: docker run --gpus 4 --ipc=host --pids-limit=24 my-image torchrun --nproc_per_node=4 train.py
  right: docker run --gpus 4 --ipc=host --pids-limit=4096 my-image torchrun --nproc_per_node=4 train.py
open-files-too-low:
  cause: limits
  summary: The limit on open files is too low
  why: DataLoader workers hand over tensors as file descriptors, and NCCL opens sockets to every peer.
  symptom: '"Too many open files", or "received 0 items of ancdata"'
  source: measured on Docker
  wrong: docker run --gpus all --ipc=host --ulimit nofile=256 my-image
  right: docker run --gpus all --ipc=host --ulimit nofile=65536 my-image
stack-too-low:
  cause: limits
  summary: The stack limit is under 1 MiB
  why: Docker takes this limit in bytes, where the shell's ulimit takes KiB. NVIDIA advises 67108864.
  symptom: a segmentation fault at start
  source: docker/cli docs/reference/commandline/container_run.md
  wrong: docker run --gpus all --ipc=host --ulimit stack=65536 my-image
  right: docker run --gpus all --ipc=host --ulimit stack=67108864 my-image
gpu-memory-oversubscribed:
  cause: gpu-oom
  summary: Servers on one GPU claim more than all of its memory
  why: vLLM takes about 90% of a GPU at start unless told otherwise, whoever else is on it.
  symptom: '"CUDA out of memory" from the server that starts second'
  source: vLLM's engine arguments
  wrong: |
    services:
      chat: {image: vllm/vllm-openai, gpus: [{device_ids: ["0"]}]}
      code: {image: vllm/vllm-openai, gpus: [{device_ids: ["0"]}]}
  right: |
    services:
      chat: {image: vllm/vllm-openai, gpus: [{device_ids: ["0"]}]}
      code: {image: vllm/vllm-openai, gpus: [{device_ids: ["1"]}]}
service-link-collision:
  cause: env
  summary: A Service's variables collide with the server's own settings
  why: A Service called vllm sets VLLM_PORT=tcp://... in every pod of its namespace, and vLLM expects a number.
  symptom: '"VLLM_PORT ... appears to be a URI"'
  source: vLLM's page on environment variables
  wrong: |
    apiVersion: v1
    kind: Service
    metadata: {name: vllm}
    spec: {ports: [{port: 8000}]}
    ---
    apiVersion: v1
    kind: Pod
    metadata: {name: chat}
    spec:
      containers:
        - {name: chat, image: vllm/vllm-openai, resources: {limits: {nvidia.com/gpu: 1}}}
  right: |
    apiVersion: v1
    kind: Service
    metadata: {name: vllm}
    spec: {ports: [{port: 8000}]}
    ---
    apiVersion: v1
    kind: Pod
    metadata: {name: chat}
    spec:
      enableServiceLinks: false
      containers:
        - {name: chat, image: vllm/vllm-openai, resources: {limits: {nvidia.com/gpu: 1}}}
device-not-found:
  cause: gpu-count
  summary: The machine has no such device, or not that many
  why: With a profile, each device is looked up. A display GPU and a GPU in MIG mode cannot be used as they are.
  symptom: '"nvidia-container-cli: device error: unknown device"'
  source: NVIDIA/libnvidia-container src/cli/common.c
  profile: dgx-station-a100
  wrong: docker run --gpus '"device=0,1,2,3"' --ipc=host my-image
  right: docker run --gpus '"device=0,1,2,4"' --ipc=host my-image
p2p-off-on-nvlink:
  cause: p2p
  summary: P2P is turned off on a machine with NVLink
  why: The setting fixes hangs on PCIe cards. On NVLink it sends every collective through host memory.
  symptom: slow steps
  source: NCCL's guide to environment variables
  profile: dgx-a100
  wrong: docker run --gpus all --ipc=host -e NCCL_P2P_DISABLE=1 my-image
  right: docker run --gpus all --ipc=host my-image
driver-too-old:
  cause: driver
  summary: The host's driver is too old for the image's CUDA
  why: >-
    Each major CUDA version has a lowest driver. An image built on nvidia/cuda also asks for the driver of its
    own minor version or one of a few older branches, some of which it bridges on data-center GPUs: both give
    a warning. The check needs a profile with a driver, as detect writes, and an image whose tag shows its CUDA.
  symptom: '"unsatisfied condition: cuda>=12.1", or "CUDA driver version is insufficient"'
  source: NVIDIA, "Minor Version Compatibility", and NVIDIA_REQUIRE_CUDA in the nvidia/cuda Dockerfiles
  profile: "{version: 1, name: old, driver: 470.82.01, gpus: [{name: T4}]}"
  wrong: docker run --gpus 1 nvidia/cuda:12.9.1-runtime-ubuntu22.04
  right: docker run --gpus 1 nvidia/cuda:11.4.3-runtime-ubuntu20.04
gpu-arch-unsupported:
  cause: gpu-arch
  summary: The GPU is too old for the data type or target, or has no kernels in the image's CUDA
  why: bfloat16, TF32 and flash-attn 2 need compute capability 8.0. Each CUDA version, and each build of torch, covers a range of GPUs.
  symptom: '"Bfloat16 is only supported on GPUs with compute capability of at least 8.0", or "no kernel image"'
  source: NVIDIA's architecture compatibility guides
  profile: g4dn.12xlarge
  wrong: docker run --gpus 1 vllm/vllm-openai --model my-model --dtype bfloat16
  right: docker run --gpus 1 vllm/vllm-openai --model my-model --dtype float16
image-mismatch:
  cause: image
  summary: The image is for another maker's GPUs, comes without the launcher, or starts the server already
  why: Only the image's name is seen, so this is a warning. smoke looks inside.
  symptom: '"executable file not found in $PATH", "unrecognized arguments", or no GPU is found'
  source: the names of the official images
  wrong: docker run --gpus 1 nvidia/cuda:12.4.1-base-ubuntu22.04 torchrun train.py
  right: docker run --gpus 1 pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime torchrun train.py
command-not-split:
  cause: syntax
  summary: An entrypoint or a launcher's option shares one word with what follows it
  why: Neither --entrypoint nor an item of a list is split again, so the whole of it is one word.
  symptom: '"executable file not found", or "unrecognized arguments"'
  source: the Compose specification, "command"
  wrong: |
    services:
      chat: {image: vllm/vllm-openai, gpus: all, command: [--max-model-len 4096]}
  right: |
    services:
      chat: {image: vllm/vllm-openai, gpus: all, command: [--max-model-len, "4096"]}
command-not-expanded:
  cause: env
  summary: A launcher's option holds a variable that no shell expands
  why: Kubernetes expands only $(NAME), and Docker nothing. The launcher gets the dollar sign.
  symptom: '"invalid int value: ''${JOB_COMPLETION_INDEX}''"'
  source: measured on Kubernetes 1.34
  wrong: docker run --gpus 1 -e PORT=29501 my-image torchrun '--master_port=$PORT' train.py
  right: docker run --gpus 1 -e PORT=29501 my-image sh -c 'torchrun --master_port=$PORT train.py'
invalid-value:
  cause: syntax
  summary: A setting of a GPU job has a value that the engine refuses
  why: >-
    Ulimits take plain numbers, each engine spells sizes its own way, and a pod's variables are strings.
    The finding's cause is that of the setting.
  symptom: the container or pod is refused
  source: measured on Docker, Compose and Kubernetes 1.34
  wrong: docker run --gpus all --ipc=host --ulimit memlock=unlimited my-image
  right: docker run --gpus all --ipc=host --ulimit memlock=-1 my-image
misspelt-setting:
  cause: syntax
  summary: A setting of a GPU job is misspelt, or is at the wrong level
  why: >-
    Docker, Compose and Kubernetes refuse a name that they do not know. One that resembles none of theirs
    gets a warning, as a later version may take it. The finding's cause is that of the setting.
  symptom: '"unknown flag", or "additional properties not allowed"'
  source: measured on Docker and Compose
  wrong: docker run --gpus all --shm_size=8g my-image
  right: docker run --gpus all --shm-size=8g my-image
broken-continuation:
  cause: syntax
  summary: A space or a comment after a backslash ends the command early
  why: A backslash continues a line only as its last character, and a comment line ends the command.
  symptom: '"invalid reference format", then "command not found"'
  source: POSIX, "Shell Command Language"
  wrong: |
    docker run --gpus all \
      # --shm-size=8g \
      --ipc=host my-image
  right: |
    # --shm-size=8g
    docker run --gpus all \
      --ipc=host my-image
pasted-characters:
  cause: syntax
  summary: The command has curly quotes, long dashes or no-break spaces
  why: Web pages and word processors put them in, and the shell takes them for part of a word.
  symptom: '"invalid reference format"'
  source: measured on Docker
  wrong: "docker run \u2013gpus all --ipc=host my-image"
  right: docker run --gpus all --ipc=host my-image
syntax-error:
  cause: syntax
  summary: The file cannot be parsed, or is past a limit
  why: Nothing in it could be checked. The other files still are.
  symptom: the engine refuses the file
  source: YAML 1.2; POSIX, "Shell Command Language"
  wrong: |
    services:
      train: {image: my-image
  right: |
    services:
      train: {image: my-image}
variable-unset:
  cause: env
  summary: A GPU setting uses a variable that is not set, so it was not checked
  why: Variables come from the environment and from .env, as in Compose. This is always a note.
  symptom: Compose puts in an empty string
  source: the Compose specification, "Interpolation"
  wrong: |
    services:
      train: {image: my-image, gpus: all, shm_size: "${TRAIN_SHM}"}
  right: |
    services:
      train: {image: my-image, gpus: all, shm_size: "${TRAIN_SHM:-8g}"}
file-missing:
  cause: env
  summary: An env file, or a file to extend or include, cannot be read
  why: What it holds was not checked. This is always a note.
  symptom: the engine refuses the file, if it is missing there too
  source: the Compose specification
  wrong: docker run --gpus all --ipc=host --env-file absent.env my-image
  right: docker run --gpus all --ipc=host my-image
not-followed:
  cause: env
  summary: A file that the container runs was skipped
  why: >-
    It lies outside the project, it calls itself, or it is beyond a limit on depth or size, so what it starts
    was not checked. A chart or overlay that could not be rendered gets it too. This is always a note.
  symptom: none; a fault in that file goes unreported
  source: docs/reference/projects.md
  wrong: |
    apiVersion: v1
    kind: Pod
    metadata: {name: train}
    spec:
      containers:
        - name: train
          image: my-image
          command: [bash, /job/run.sh]
          resources: {limits: {nvidia.com/gpu: 1}}
          volumeMounts: [{name: job, mountPath: /job}]
      volumes: [{name: job, configMap: {name: job}}]
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: job}
    data: {run.sh: bash /job/run.sh}
  right: docker run --gpus all --ipc=host my-image
