# How ranks reach each other: GPU to GPU, and host to host.
problems:
  p2p-refused:
    cause: p2p
    blame: true
    summary: These GPUs cannot reach each other's memory, and the job tried to.
    confirm: &try-without-p2p run again with NCCL_P2P_DISABLE=1. If the job then runs, peer-to-peer is the cause.
    steps:
      - Set NCCL_P2P_DISABLE=1 in the container, and give it a large /dev/shm, which then carries the traffic. For vLLM, add `--disable-custom-all-reduce`.
      - "`nvidia-smi topo -p2p r` shows which pairs work. On NVLink, find the fault and leave P2P on."
    signs:
      - {weight: proof, text: ["peer access is not supported between these two devices", "peer mapping resources exhausted", "CUDA_ERROR_PEER_ACCESS_UNSUPPORTED", "cudaErrorPeerAccessUnsupported"], source: "CUDA, cudaGetErrorString (partly from memory)"}
      - {weight: proof, text: "failed to peer with device", source: "NVIDIA/nccl"}
      - {weight: proof, text: "series doesn't support faster communication", before: "Error: .{0,40}", source: "huggingface/accelerate accelerate/state.py"}
      - {weight: likely, text: "P2P is disabled between", before: "WARN ", source: "NVIDIA/nccl src/graph/paths.cc"}
      - {weight: likely, text: ["failed to open CUDA IPC handle", "cudaIpcOpenMemHandle failed", "cudaIpcGetMemHandle failed"], unless: "out of memory", source: "NVIDIA/nccl src/transport/p2p.cc (partly from memory)"}
      - {weight: suspect, text: "Cuda failure", before: "transport/p2p\\.cc:\\d+ NCCL WARN ", source: "NVIDIA/nccl src/transport/p2p.cc"}
      - {weight: suspect, text: "custom_all_reduce.cuh", before: "Cuda error \\S*", unless: "out of memory", source: "vllm-project/vllm"}
      - {weight: context, text: "lacks GPU P2P capability", source: "vllm-project/vllm"}
      - {weight: suspect, text: "mapping of buffer object failed", source: "CUDA, cudaGetErrorString"}

  p2p-hang:
    cause: p2p
    blame: true
    summary: The first transfer between GPUs never arrives. Peer-to-peer is offered but does not work, which is what ACS or an IOMMU does to PCIe.
    confirm: *try-without-p2p
    steps:
      - Set NCCL_P2P_DISABLE=1 in the container, with a large /dev/shm. For full speed, turn ACS and the IOMMU off on a bare-metal host.
    signs:
      - {weight: suspect, text: "WorkNCCL(SeqNum=", after: "[12],", needs: via-p2p, without: via-net, lasting: true, source: "pytorch/pytorch torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp (from a report)"}
      - {weight: suspect, text: "WorkNCCL(SeqNum=", after: "[12],", needs: acs-on, source: "pytorch/pytorch torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp (from a report)"}
      - {weight: warning, leads: true, text: "SrcValid+", before: "ACSCtl:\\s*", source: "pciutils, lspci -vvv (from a report)"}
      - {weight: likely, text: ["IO_PAGE_FAULT"], before: "nvidia.*", source: "Linux, drivers/iommu/amd (from a report)"}
      - {weight: suspect, text: ["DMAR: [DMA "], after: ".*fault", source: "Linux, drivers/iommu/intel (from memory)"}
      - {weight: suspect, text: "NCCL_P2P_DISABLE=1 ", before: "[$#+] .*", above: "\\^C|timing out|timeout|hangs", needs: [via-p2p, finished], lasting: true, source: "a second run, which works without peer-to-peer"}
      - {weight: likely, text: "Verification error @ element", above: "peer", source: "NVIDIA/cuda-samples, simpleP2P (from memory)"}
      - {weight: suspect, text: "Out of bounds values : ", after: "[1-9]\\d* FAILED", needs: via-p2p, without: via-net, source: "NVIDIA/nccl-tests (from memory)"}

  nvlink-multicast:
    cause: p2p
    summary: NCCL could not set up multicast over NVLink. The Fabric Manager or IMEX service on the host is usually at fault.
    confirm: run again with NCCL_NVLS_ENABLE=0 and NCCL_MNNVL_ENABLE=0.
    steps:
      - Set NCCL_NVLS_ENABLE=0 to run without it, and have the host's Fabric Manager restarted.
    signs:
      - {weight: proof, text: ["Failed to bind NVLink SHARP", "is available but not working on this system"], source: "NVIDIA/nccl"}
      - {weight: suspect, text: "Cuda failure", before: "transport/nvls\\.cc:\\d+ NCCL WARN ", source: "NVIDIA/nccl src/transport/nvls.cc"}

  interface-missing:
    cause: network
    blame: true
    summary: NCCL or gloo was told to use a network interface that the container does not have.
    steps:
      - List the container's own with `ls /sys/class/net`, and set NCCL_SOCKET_IFNAME and GLOO_SOCKET_IFNAME to one of them, or unset both. The host's names exist only on the host's network.
    signs:
      - {weight: proof, text: "Unable to find address for", source: "pytorch/gloo"}
      - {weight: proof, text: "Unable to find interface for", source: "pytorch/gloo gloo/transport/tcp/device.cc"}
      - {weight: proof, text: ["no socket interface found", "NET/Socket : no interface found", "No usable listening interface found", "NET/IB : No IP interface found"], source: "NVIDIA/nccl"}
      - {weight: proof, text: "Unable to find a set of common task-to-task communication interfaces", source: "horovod/horovod"}
      - {weight: proof, text: "No such device (addr=", source: "zeromq/pyzmq (from memory)"}

  port-taken:
    cause: network
    blame: true
    summary: A port that the job needs is already taken, by another job or by what is left of an earlier run.
    confirm: run `ss -ltnp` on the host, and look for the port.
    steps:
      - Stop the other process, or choose another port (`--master_port`, or `--standalone` for a free one). Containers on the host's network share its ports.
    signs:
      - {weight: likely, text: "address already in use", unless_above: "\\[W[^\\n]{0,200}$", cleared_by: connected, source: "glibc, strerror"}
      - {weight: warning, leads: true, text: "The server socket has failed to bind", after: ".*in use", cleared_by: connected, source: "pytorch/pytorch"}
      - {weight: proof, text: "port is already allocated", source: "moby/moby daemon/libnetwork/portallocator/portallocator.go"}
      - {weight: likely, text: "but another process is utilizing it", source: huggingface/accelerate}

  nodes-disagree:
    cause: network
    blame: true
    summary: The nodes reached each other, but disagree on how many they are or on which is which.
    confirm: print WORLD_SIZE, RANK and MASTER_ADDR on every node, and compare them.
    steps:
      - Give every node the same --nnodes and address, and a --node_rank of its own. Stop what is left of an earlier run at that port.
    signs:
      - {weight: likely, text: ["ranks has already checked in", "mismatch in info from procs"], source: NVIDIA/nccl src/bootstrap.cc}
      - {weight: likely, text: "mismatch in rank count from procs", source: "NVIDIA/nccl, older releases (from memory)"}

  rendezvous-unreachable:
    cause: network
    blame: true
    summary: A rank could not reach the rendezvous. The address is wrong or does not resolve, the port is blocked, or the first node is not up.
    confirm: from the failing container, run `python -c "import socket; socket.create_connection(('HOST', PORT), 5)"` with the address in the log. Read the first node's log too.
    steps:
      - Set MASTER_ADDR to a name that every container resolves and reaches, never localhost. Across hosts use the host's network; in Kubernetes, a headless Service that matches the pods' subdomain.
      - For one container with no DNS, pass `--master_addr=127.0.0.1` in place of `--standalone`.
    signs:
      - {weight: suspect, text: ["The client socket has timed out", "The client socket has failed to connect to any network address"], cleared_by: connected, without: sigkill, source: "pytorch/pytorch"}
      - {weight: suspect, text: ["The connection to the C10d store has failed"], without: [sigkill, progress], source: "pytorch/pytorch torch/distributed/elastic/rendezvous/c10d_rendezvous_backend.py"}
      - {weight: suspect, text: ["connect() timed out", "RendezvousTimeoutError", "Timed out initializing process group in store based barrier"], without: sigkill, source: "pytorch/pytorch torch/distributed (from a report)"}
      - {weight: suspect, text: "waiting for clients", before: "Timed out after \\d+ seconds ", without: sigkill, source: "pytorch/pytorch"}
      - {weight: suspect, text: ["Failed to connect to GCS", "Unable to connect to GCS", "Could not read 'session_name' from GCS"], cleared_by: [connected, progress], without: sigkill, source: "ray-project/ray"}
      - {weight: suspect, text: ["Name or service not known", "Temporary failure in name resolution"], before: "(RuntimeError|ValueError|gaierror): (\\[Errno -\\d\\] )?", without: download-failed, source: "glibc, gai_strerror"}
      - {weight: warning, text: "network addresses of", after: " \\(.{1,300}\\) cannot be retrieved", cleared_by: connected, source: "pytorch/pytorch"}
      - {weight: warning, text: "The client socket has failed to connect to", unless: "errno: 9[79]", cleared_by: connected, source: "pytorch/pytorch"}
      - {weight: suspect, text: "Connection refused", above: "(TCPStore|init_process_group|rendezvous)(?:(?!Traceback).){0,500}$", before: "Error: .{0,20}", cleared_by: connected, without: sigkill, source: "glibc, strerror"}
      - {weight: suspect, text: ["Socket Timeout", "wait timeout after"], above: "(_create_c10d_store|TCPStore\\(|_store_based_barrier|next_rendezvous|_rendezvous\\()(?:(?!Traceback).){0,900}$", without: [sigkill, progress, connected], source: pytorch/pytorch}
      - {weight: suspect, text: "DEADLINE_EXCEEDED", near: "coordinat|RegisterTask|connect", without: [sigkill, progress], source: "openxla/xla, the coordination service (from memory)"}
      - {weight: suspect, text: ["DistNetworkError: ", "DistStoreError: ", "RendezvousConnectionError: "], above: "(_create_c10d_store|TCPStore\\(|_create_tcp_store)(?:(?!Traceback).){0,600}$", unless: "in use|failed to listen", without: [sigkill, progress, connected], source: pytorch/pytorch}
      - {weight: suspect, text: "Ray cluster is not found at", cleared_by: [connected, progress], without: sigkill, source: "ray-project/ray (from memory)"}
      - {weight: suspect, text: "Barrier timed out", after: ".{0,20}PjRT_Client_Connect", without: sigkill, source: "openxla/xla (from memory)"}

  peer-unreachable:
    cause: network
    blame: true
    summary: The rendezvous succeeded, but then the ranks could not connect to each other. One of them gave out an address that the others cannot reach, such as loopback or a Docker bridge.
    confirm: check that the address in the log can be reached from the failing container, and that the peer's own log shows no earlier crash.
    steps:
      - Across hosts, run on the host's network. NCCL and gloo open ports of their own choosing, so publishing the rendezvous port is not enough.
      - Set NCCL_SOCKET_IFNAME and GLOO_SOCKET_IFNAME to the interface that joins the hosts, and open the firewall between them.
    signs:
      - {weight: suspect, text: "connect to ", before: "(socket\\w+:?|Net :|WARN) ", after: "\\S+\\d> ?(failed|returned)", without: sigkill, source: "NVIDIA/nccl src/misc/socket.cc"}
      - {weight: suspect, text: ["socketPollConnect", "socketStartConnect"], after: ".{0,120}(returned|exceeded|failed)", cleared_by: connected, without: sigkill, source: "NVIDIA/nccl src/misc/socket.cc (from a report)"}
      - {weight: suspect, text: "Socket creation failed : Address family not supported", source: "NVIDIA/nccl, with no usable interface (from a report)"}
      - {weight: suspect, text: "Call to connect ", after: "failed|returned|timeout", cleared_by: connected, without: sigkill, source: "NVIDIA/nccl src/include/socket.h, up to 2.11 (from memory)"}
      - {weight: suspect, text: ["connectFullMesh failed"], without: sigkill, source: "pytorch/pytorch"}
      - {weight: suspect, text: "gloo/transport/tcp/", after: "\\S+ (connect |timed out connecting|Connect timeout)", without: sigkill, source: "pytorch/gloo gloo/transport/tcp/pair.cc"}
      - {weight: suspect, text: "WorkNCCL(SeqNum=", after: "[12],", needs: [via-net, bridge-address], source: "pytorch/pytorch torch/csrc/distributed/c10d/ProcessGroupNCCL.cpp (from a report)"}
      - {weight: suspect, text: ["unable to reliably start one or more daemons", "failed to TCP connect to a peer MPI process", "unable to complete a TCP connection"], source: "Open MPI and PRRTE, their help files (from memory)"}
      - {weight: suspect, text: "ssh: connect to host", source: "OpenSSH (from memory)"}
      - {weight: suspect, text: ["No route to host", "Network is unreachable"], before: "(Error|WARN|ERROR).{0,200}", without: download-failed, cleared_by: [connected, progress], source: "glibc, strerror"}
      - {weight: warning, text: "Unable to resolve hostname to a (local) address", cleared_by: connected, source: "pytorch/pytorch"}
      - {weight: suspect, text: "connect() to ", before: "btl_tcp.*", after: "\\S+ failed", without: sigkill, source: "open-mpi/ompi opal/mca/btl/tcp/btl_tcp_endpoint.c (from memory)"}
      - {weight: suspect, text: ["Permission denied (publickey", "Host key verification failed"], source: "OpenSSH (from memory)"}
      - {weight: suspect, text: ["wrong type ", "wrong magic "], before: "NCCL WARN \\w+: ", source: "NVIDIA/nccl (from memory)"}
      - {weight: suspect, text: ["wrong type ", "wrong magic "], before: "socketFinalizeAccept: ", source: "NVIDIA/nccl, as torch quotes it (from memory)"}
      - {weight: suspect, text: ["error encountered when getting address info", "No valid <IPv4_or_hostname>:<port> pair found", "No transport found for rank"], source: NVIDIA/nccl}
      - {weight: suspect, text: "ssh exited with exit code 255", without: [sigkill, progress], source: "pdsh, under DeepSpeed (from memory)"}
      - {weight: suspect, text: "does not know how to route a message", without: sigkill, source: "open-mpi/ompi (from memory)"}

  peer-name-unknown:
    cause: network
    blame: true
    summary: The launcher could not resolve a worker's name, so the ranks were never started.
    confirm: run `getent hosts NAME` in the launcher's container, with the name in the log.
    steps:
      - "Fix DNS. In Kubernetes the workers need a headless Service that matches their subdomain, and a pod on the host's network needs `dnsPolicy: ClusterFirstWithHostNet`."
      - If the name resolves a little later, make the launcher wait for its workers. Under Docker, put the containers on one user-defined network.
    signs:
      - {weight: likely, text: "Could not resolve hostname", before: "ssh: ", cleared_by: [connected, progress], source: "OpenSSH (from a report)"}

  ray-knows-another-address:
    cause: network
    blame: true
    summary: vLLM asks Ray for a node by an address under which Ray knows none.
    confirm: compare the address in the log with those in `ray list nodes`.
    steps:
      - On each node, set VLLM_HOST_IP to the address that `ray start --node-ip-address` was given, and run on the host's network.
    signs:
      - {weight: omen, text: "No available node types can fulfill resource request", after: ".{0,40}'node:", source: "ray-project/ray ray/autoscaler/v2/event_logger.py"}
      - {weight: suspect, text: "Every node should have a unique IP address", source: vllm-project/vllm}

  no-way-out:
    cause: network
    summary: The job could not fetch a model or a data set, because names do not resolve or no route leads out.
    confirm: fetch the same address from the host. If that works, the container's DNS, proxy or network is at fault.
    steps:
      - Pass the host's DNS server and proxy variables into the container. Where there is no way out, mount a cache that has the files and set HF_HUB_OFFLINE=1.
    signs:
      - {weight: warning, leads: true, text: &offline ["Temporary failure in name resolution", "Name or service not known", "Network is unreachable", "NameResolutionError", "ConnectTimeoutError", "ProxyError"], needs: download-failed, source: "glibc and urllib3 (partly from memory)"}

  engine-network:
    cause: network
    blame: true
    summary: The engine could not set up the container's network, so the job never started.
    confirm: start a container with no ports and no GPUs on the same network.
    steps:
      - Create the network that the spec names, or have the node's network plugin and address pool checked.
    signs:
      - {weight: likely, text: ["failed to setup network for sandbox", "failed to set up container networking", "non-overlapping IPv4 address pool", "declared as external, but could not be found"], unless: "already (allocated|in use)", cleared_by: progress, source: "containerd, Docker and Compose (partly from memory)"}

  fabric-failed:
    cause: network
    at_exit: true
    summary: The InfiniBand, RoCE or EFA transport failed.
    confirm: run again with NCCL_NET=Socket. If the job then runs, the fabric or its settings are the cause. Check first that no peer crashed earlier.
    steps:
      - Pass /dev/infiniband into the container, and check `ibv_devinfo` or `fi_info -p efa` there.
      - Set NCCL_IB_HCA to ports that are up and wired together. On RoCE, check NCCL_IB_GID_INDEX.
    signs:
      - {weight: suspect, text: "Got completion ", before: "NET/IB ?: ", after: ".{0,120}(error|status)", without: sigkill, source: "NVIDIA/nccl"}
      - {weight: likely, text: "Call to ibv_modify_qp failed", source: "NVIDIA/nccl src/misc/ibvwrap.cc"}
      - {weight: likely, text: ["Attempted to connect incompatible devices", "device is incompatible with the local"], source: "NVIDIA/nccl src/transport/net_ib/connect.cc"}
      - {weight: omen, text: ["NET/IB : Unable to open device", "async fatal event"], cleared_by: connected, source: "NVIDIA/nccl"}
      - {weight: suspect, text: ["Call to ibv_reg_mr", "Call to ibv_create_"], after: ".{0,40}(bad address|invalid argument|not supported)", source: "NVIDIA/nccl src/misc/ibvwrap.cc (partly from memory)"}
      - {weight: likely, text: "Error: network ", after: "[\\w ]{1,30} not found", source: "NVIDIA/nccl (from memory)"}
      - {weight: likely, text: "Failed to initialize any NET plugin", source: "NVIDIA/nccl src/plugin/net.cc"}
      - {weight: suspect, text: "completed with error", before: "NET/OFI.{0,80}", unless: "invalid receiver", without: sigkill, source: "aws/aws-ofi-nccl"}
      - {weight: omen, text: ["No eligible providers were found"], cleared_by: connected, source: "aws/aws-ofi-nccl src/nccl_ofi_rdma.cpp"}
      - {weight: suspect, text: ["Destination is unreachable"], source: "openucx/ucx"}
      - {weight: suspect, text: "Unresponsive receiver", source: "ofiwg/libfabric"}
      - {weight: suspect, text: "UCX ", after: "\\s*ERROR .{0,300}(connect|timed out|ibv_|mlx5|transport retry)", without: sigkill, source: "openucx/ucx (from a report)"}
      - {weight: omen, text: "WARN NET/OFI ", after: ".{0,120}(failed|unable|couldn't)", cleared_by: connected, source: "aws/aws-ofi-nccl (from a report)"}
      - {weight: suspect, text: "Unable to register memory", unless: "cannot allocate|-12\\b", source: "aws/aws-ofi-nccl"}
      - {weight: suspect, text: ["Could not find NET with id", "Could not find a path for pattern", "transport retry counter exceeded", "RETRY_EXC_ERR"], unless: "falling back", without: sigkill, source: "NCCL and rdma-core (partly from memory)"}
      - {weight: suspect, text: ["Got CQE with error", "Attempted to merge incompatible devices", "Detected mixed local Net device counts", "Could not find any local path from gpu", "open failed in ncclIbRoceGetVersionNum", "read failed in ncclIbRoceGetVersionNum", "mlx5dv_create_qp failed"], without: sigkill, cleared_by: [connected, progress], source: NVIDIA/nccl}
      - {weight: omen, text: ["NET/IB : Unable to query device", "NET/IB : Unable to query port_num"], cleared_by: connected, source: NVIDIA/nccl}

facts:
  offline:
    - {text: *offline}
  connected:
    - {text: ["Init COMPLETE", "Connected all rings", "Connected to Ray cluster", "Loading checkpoint shards"]}
    - {text: "peer ranks. Expected number of connected"}
  via-p2p:
    - {text: "via P2P/"}
  via-net:
    - {text: "via NET/"}
  bridge-address:
    - {text: "Using ", before: "NET/Socket : |Bootstrap ?: ", after: "(\\[0\\])?(docker0|lo|br-\\w+|virbr0):|.{0,12}:172\\.17\\."}
  acs-on:
    - {text: "SrcValid+", before: "ACSCtl:\\s*"}
