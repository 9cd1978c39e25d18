# Failures that no change to the container would cure.
problems:
  device-side-assert:
    cause: application
    blame: false
    summary: A CUDA kernel was given an index out of range, by the data or the model's code. NCCL timeouts and cuBLAS errors around it are fallout.
    confirm: run again with CUDA_LAUNCH_BLOCKING=1, which makes the traceback point at the failing line.
    steps:
      - Run again with CUDA_LAUNCH_BLOCKING=1, or on the CPU, to find the failing line and the batch.
      - Check token ids against the vocabulary, labels against the classes, and lengths against the model's positions. Leave NCCL's variables alone.
    signs:
      - {weight: proof, text: "Assertion ", before: "thread: \\[\\d+, ?\\d+, ?\\d+\\] ", source: "CUDA, assert() in a kernel"}
      - {weight: proof, text: "device-side assert triggered", source: "CUDA, cudaGetErrorString"}

  kernel-fault:
    cause: application
    blame: false
    summary: A CUDA kernel touched memory that it does not own, or was launched wrongly. That is nearly always a bug in the program or one of its extensions.
    confirm: run again with CUDA_LAUNCH_BLOCKING=1 on another GPU. A fault that stays with one card is hardware, and `dmesg` then shows an Xid.
    steps:
      - Find the kernel with CUDA_LAUNCH_BLOCKING=1 or `compute-sanitizer`, and try another version of the package that it belongs to.
    signs:
      - {weight: suspect, text: ["an illegal memory access was encountered", "CUDA error: misaligned address", "CUDA_ERROR_ILLEGAL_ADDRESS", "cudaErrorIllegalAddress", "an illegal instruction was encountered", "invalid configuration argument"], source: "CUDA, cudaGetErrorString (partly from memory)"}

  ranks-disagree:
    cause: application
    blame: false
    summary: The ranks do not run the same model or the same collectives. The fault is in the training code.
    confirm: run again with TORCH_DISTRIBUTED_DEBUG=DETAIL.
    steps:
      - Run with TORCH_DISTRIBUTED_DEBUG=DETAIL to name the parameter or collective. Every rank must take the same branches and the same number of steps.
      - For parameters that get no gradient, freeze them or pass `find_unused_parameters=True`.
    signs:
      - {weight: proof, text: ["Expected to have finished reduction in the prior iteration", "Expected to mark a variable ready only once", "DDP expects same model across all ranks", "Detected mismatch between collectives on ranks"], unless: "inconsistent 0 params", source: "pytorch/pytorch"}
      - {weight: proof, text: "has parameters that were not used in producing the loss", source: "Lightning-AI/pytorch-lightning, the DDP strategy"}
      - {weight: proof, text: "Detected a disagreement on list", source: "deepspeedai/DeepSpeed deepspeed/runtime/zero/utils.py"}
      - {weight: likely, text: "op.preamble.length <= op.nbytes", source: "pytorch/gloo"}
      - {weight: likely, text: ", Timeout(ms)=", above: "SeqNum=(\\d+), OpType=(\\w+),.*SeqNum=\\1, OpType=(?!\\2,)\\w+,[^\\n]{0,80}$", source: "pytorch/pytorch, where two ranks time out in different collectives (from a report)"}
      - {weight: likely, text: ["Mismatched ALLREDUCE tensor shapes", "Mismatched data types", "Mismatched collective operations"], source: "horovod/horovod (partly from memory)"}
      - {weight: suspect, text: ", NumelOut=", above: "SeqNum=(\\d+), OpType=(ALLREDUCE|BROADCAST), NumelIn=(\\d+),.*SeqNum=\\1, OpType=\\2, NumelIn=(?!\\3$)\\d+$", source: "pytorch/pytorch, where two ranks time out with tensors of different sizes (from a report)"}
      - {weight: suspect, text: "message truncated : receiving", source: NVIDIA/nccl}

  model-settings:
    cause: application
    blame: false
    summary: The program refuses its own settings. The container gave it what it asked for.
    confirm: run the same command with `--help`, and compare its options with the message.
    steps:
      - Change the setting that the message names. A parallel size must divide the model's heads, and DeepSpeed's batch must equal micro batch x accumulation x ranks.
    signs:
      - {weight: proof, text: ["must be divisible by tensor parallel size", "is greater than the derived max_model_len"], source: "vllm-project/vllm"}
      - {weight: likely, text: ["are not supported for now. Supported architectures", "but Transformers does not recognize this architecture", "Some specified arguments are not used by the HfArgumentParser", "Some keys are not used by the HfArgumentParser"], source: "vLLM and Transformers (from memory)"}
      - {weight: proof, text: "Check batch related parameters", source: "deepspeedai/DeepSpeed deepspeed/runtime/config.py"}
      - {weight: likely, text: ["error: unrecognized arguments", "error: the following arguments are required", "error: argument "], source: "CPython, argparse (from memory)"}
      - {weight: likely, text: ["Could not override '", "Error: No such option", "Error: Missing option", "Error: Invalid value for '", "Could not consume arg", "FATAL Flags parsing error", "error: unexpected argument", "error: invalid argument: "], source: "Hydra, Click, Fire, Abseil, clap and llama.cpp (partly from memory)"}

  loss-diverged:
    cause: application
    blame: false
    summary: Training diverged, and the loss or its gradients are no longer finite.
    confirm: run the same steps with a lower learning rate, or in bfloat16.
    steps:
      - Lower the learning rate, prefer bfloat16 to float16, and check the batch for bad values.
    signs:
      - {weight: proof, text: "Current loss scale already at minimum", source: "deepspeedai/DeepSpeed deepspeed/runtime/fp16/loss_scaler.py"}
      - {weight: likely, text: ["NaN loss during training", "Loss is nan, stopping", "found NaN in local"], source: "TensorFlow's Estimator, and training loops (from memory)"}

  mpirun-refused:
    cause: application
    blame: false
    summary: mpirun refused its own command line. It will not run as root, or start more ranks than it counts cores, unless it is told to.
    steps:
      - Add `--allow-run-as-root` if the container runs as root, and `--oversubscribe` or `-H localhost:N` if it has fewer cores than ranks.
    signs:
      - {weight: proof, text: ["has detected an attempt to run as root", "There are not enough slots available in the system"], source: "Open MPI and PRRTE, their help files"}

  download-failed:
    cause: application
    blame: false
    summary: The job could not fetch a model or a data set.
    confirm: fetch the same address from the host.
    steps:
      - Check the name, and for a gated model accept its terms and pass HF_TOKEN. Where there is no way out to the internet, mount a cache that has it and set HF_HUB_OFFLINE=1.
    becomes: {offline: no-way-out}
    signs:
      - {weight: exception, text: ["GatedRepoError", "RepositoryNotFoundError", "You are trying to access a gated repo", "is not a valid model identifier"], source: "huggingface_hub and transformers"}
      - {weight: error, text: ["We couldn't connect to 'https://", "Max retries exceeded with url", "urlopen error", "offline mode is enabled"], source: "transformers, huggingface_hub and urllib (partly from memory)"}

  quota-exceeded:
    cause: limits
    summary: The user's quota on a disk is used up, in bytes or in files. The disk itself may have room, so `df` does not show it.
    confirm: run `quota -s`, or `lfs quota -h -u $USER PATH` on Lustre.
    steps:
      - Run `quota -s` or the cluster's own quota command. Move checkpoints and caches (HF_HOME, APPTAINER_CACHEDIR) to scratch space, keep fewer checkpoints, or ask for more.
    signs:
      - {weight: proof, text: "Disk quota exceeded", source: "glibc, strerror"}

  disk-full:
    cause: application
    blame: false
    summary: A disk that the job writes to is full.
    confirm: run `df -h` in the container, on the path in the traceback and on /dev/shm. If it is /dev/shm that is full, enlarge that.
    steps:
      - Free some space, keep fewer checkpoints, or write to a larger volume.
    signs:
      - {weight: suspect, text: "No space left on device", source: "glibc, strerror"}
      - {weight: suspect, text: "PytorchStreamWriter failed writing file", source: "pytorch/pytorch caffe2/serialize/inline_container.cc (from memory)"}

  python-exception:
    cause: application
    blame: false
    summary: The program reported an error of its own, and nothing in the log points at the container.
    confirm: run the same command on one GPU, or outside the container. The same exception clears the container.
    steps:
      - Start from this line, and from the traceback that ends at it. Errors of other ranks, NCCL and the launcher follow from it.
    signs:
      - weight: exception
        generic: true
        text: "Error: "
        before: "(^|[\\s:\"])(?-i:Key|Type|Attribute|Index|Name|UnboundLocal|ZeroDivision|Syntax|Indentation|Tab|FileNotFound|FileExists|IsADirectory|NotADirectory|Recursion|Unicode\\w+|[\\w.]*(JSONDecode|Unpickling|UnidentifiedImage))"
        unless_above: &at-exit "(Exception ignored in|Error in atexit|Error in sys.excepthook|--- Logging error)(?:(?!\\wError: ).)*$|(WARNING|Warning)(?:(?!Traceback|File \")[^\\n]){0,200}$"
        source: CPython
      - weight: exception
        text: "RuntimeError: "
        after: "(mat1 and mat2|The (expanded )?size of (the )?tensor|Sizes of tensors|shape '|stack expects|Given groups=|Expected all tensors to be|expected scalar type|Input type|Error\\(s\\) in loading state_dict|one of the variables needed|element 0 of tensors|Trying to backward|PytorchStreamReader|Cannot re-initialize CUDA in forked|probability tensor contains|Expected (a |\\d+D|input|tensor|object of|target)|size mismatch|Dimension out of range|Calculated padded input|view size is not compatible|Found dtype|result type|Boolean value of Tensor|grad can be implicitly|Tensors must have same|index \\d+ is out of bounds|a leaf Variable|Function \\S+ returned (nan|an invalid)|\\S+ not implemented for|Default process group has not|Trying to resize storage|Parent directory \\S+ does not exist|\\d+D or \\d+D target|invalid multinomial|each element in list of batch|Expected \\w+ to|expected m\\w+ and m\\w+ to have)"
        source: "pytorch/pytorch, checks in operators and autograd"
      - weight: error
        generic: true
        text: ["Error: ", "Exception: "]
        before: "(^|[\\s:\"])([\\w.]+\\.)?(?!Child|Connection|BrokenPipe|EOF|Timeout|Dist|Rendezvous|Ray|Actor|\\w*(Died|Dead|Crashed|Lost)|Unavailable|Engine|AsyncEngine|Called|Process|Cancelled|nccl|Broken|Worker)(?-i:[A-Z]\\w*)"
        unless: "^\\w+: (\\s*$|Caught |\\[\\S*gloo|.{0,60}(NCCL|cuda (runtime |driver )?(error|fail)|cuDNN|cuBLAS|gloo|\\bsocket\\b|\\bconnect(ion|ing|ed)?\\b|\\btimed? ?out\\b|DataLoader worker|pin memory|engine|background loop|shm_manager|exit(ed)? (with|status|code)|(worker|process|actor|rank|server).{0,40}(died|dead|fail|exit|killed|terminat))|.{0,200}(see|check|look at) (the )?(\\w+ ){0,3}(above|root cause|previous|earlier))"
        unless_above: *at-exit
        source: CPython
      - {weight: error, generic: true, text: ["AssertionError", "NotImplementedError", "StopIteration"], before: "^|[\\s:\"]", after: "\\s*$", unless_above: *at-exit, source: CPython}
      - {weight: error, generic: true, text: "Exception: ", before: "^|\\]: |\\| +", unless: "worker|process|engine|signal|NCCL|CUDA", unless_above: *at-exit, source: CPython}
      - {weight: error, text: ["does not appear to have a file named", "Can't load tokenizer for", "Can't load the model for", "Can't load the configuration of", "Error no file named", "Incorrect path_or_model_id", "Repo id must"], before: "Error: .*", source: "Transformers and huggingface_hub, of a path that holds no model (from memory)"}
      - {weight: error, text: ["cannot pickle '", "Can't pickle ", "Weights only load failed"], before: "Error: ", unless_above: *at-exit, source: "CPython and PyTorch (from memory)"}
      - {weight: error, text: "can't open file '", source: "CPython (from memory)"}
      - {weight: suspect, text: "CUDA error: initialization error", needs: loader-worker, source: "CUDA, in a forked process (from memory)"}
      - {weight: exception, text: "An attempt has been made to start a new process before", source: "CPython, multiprocessing/spawn.py"}
      - {weight: error, generic: true, text: [".errors.", ".exceptions.", ".error.", ".exc."], before: "(^|[\\s:\"])[\\w.]+", after: "(?!Child|Connect|Timeout|Ray|Actor|Engine|Worker|Cancelled|Node|Owner)(?-i:[A-Z]\\w+)(?<!Error)(?<!Exception)(?<!Warning): ", unless_above: *at-exit, source: "CPython, an exception of any name (from a report)"}
      - {weight: error, text: ["BadZipFile: ", "BadGzipFile: ", "ArrowInvalid: ", "EOFError: Ran out of input", "EOFError: Compressed file ended", "re.error: ", "struct.error: ", "cv2.error: ", "zlib.error: "], unless_above: *at-exit, source: "CPython, PyArrow and OpenCV (partly from memory)"}
      - {weight: exception, text: ["invalid syntax", "unexpected indent"], before: "Error\\w*[: ]+", source: CPython}
      - {weight: error, text: "ModuleNotFoundError: No module named ", after: "\\W{1,3}(\\w+\\.\\w|\\w*(utils?|models?|src|data(set)?|configs?|lib|train(er|ing)?|modules?|common|core|tools|scripts|helpers?)\\W)", unless_above: *at-exit, source: "CPython, of what looks like a part of the project"}
      - {weight: hint, in_error: true, text: ["invalid ", "unknown ", "unsupported ", "unexpected ", "not supported", "does not exist", "not found", "No such file", "mismatch", "must be ", "failed to parse", "corrupt", "malformed", "missing ", "unable to find", "bad "], unless: "^(unknown|unexpected) error", near: "model|config|checkpoint|tokeni[sz]er|data|tensor|shape|argument|option|input|weights|\\.(json|ya?ml|gguf|pt|bin|safetensors)\\b", unless_above: "(daemon|nccl|cuda|runc|kubelet|slurm|pyxis)[^\\n]{0,200}$", source: any program}
      - {weight: error, generic: true, text: ["ValueError: ", "ImportError: ", "AssertionError: ", "NotImplementedError: "], before: "^|[\\s:\"]", after: "(?!Caught )\\S", unless: "(worker|process|actor|rank|server).{0,40}(died|dead|exit|killed|terminat)", unless_above: *at-exit, source: "CPython (partly from memory)"}
      - {weight: suspect, text: ["when stream is capturing", "due to a previous error during capture", "CUDNN_STATUS_NOT_SUPPORTED", "CUDNN_STATUS_BAD_PARAM", "CUBLAS_STATUS_INVALID_VALUE"], in_error: true, source: "CUDA, cuDNN and cuBLAS (partly from memory)"}
      - {weight: error, generic: true, text: "Worker failed with error '", after: "\\w", unless: "nccl|cuda|connect|timed? ?out", source: vllm-project/vllm}

  time-limit:
    cause: external
    blame: false
    summary: The scheduler ended the job at its time limit.
    confirm: look at the job's state in `sacct` or `kubectl describe`.
    steps:
      - Ask for more time, or save checkpoints and resume. If the job had stopped making progress before, that hang is the thing to diagnose.
    signs:
      - {weight: suspect, text: "DUE TO TIME LIMIT", source: "SchedMD/slurm src/slurmd/slurmstepd/req.c"}
      - {weight: suspect, text: ["was active longer than specified deadline", "active on the node longer than the specified deadline"], source: "kubernetes/kubernetes, the Job controller and the kubelet (from memory)"}
      - {weight: suspect, text: ["job killed: walltime", "TERM_RUNLIMIT"], source: "PBS and LSF (from memory)"}

  preempted:
    cause: external
    blame: false
    summary: The cluster took the job's node away, to preempt it, to drain it or because it failed.
    confirm: look at the job's events in `kubectl describe pod` or `sacct`.
    steps:
      - Resume from the last checkpoint. If it recurs, use a higher priority or capacity that is not preemptible.
    signs:
      - {weight: proof, text: ["DUE TO PREEMPTION", "DUE TO NODE FAILURE", "DUE TO JOB REQUEUE", "srun: error: Node failure on"], source: "SchedMD/slurm (partly from memory)"}
      - {weight: proof, text: ["Preempted by ", "Preempted in order to admit", "in response to imminent node shutdown", "EvictionByEvictionAPI", "DeletionByTaintManager", "PreemptionByScheduler"], unless: "^preempted by PreemptionMode", source: "kubernetes/kubernetes, the scheduler and the kubelet (from memory)"}
      - {weight: suspect, text: ["Spot interruption", "Spot instance interruption", "Spot ITN", "instances.preempted"], source: "AWS and Google Cloud, their notices (from memory)"}
      - {weight: proof, text: ["DeletionByPodGC", "Evicted pod: ", "Host EC2 (instance"], unless_above: "low on resource|exceeds", source: "Kubernetes, Karpenter and AWS Batch (from memory)"}
      - {weight: proof, text: "Preempted to accommodate", source: "kubernetes-sigs/kueue (from memory)"}

  cancelled:
    cause: external
    blame: false
    summary: The scheduler cancelled the job, at the request of its owner or an administrator.
    confirm: "`sacct -j ID -o State%30` or `bhist -l ID` shows who cancelled it."
    steps:
      - Submit it again, from its last checkpoint if it has one. If it was cancelled because it hung, that hang is the thing to diagnose.
    signs:
      - {weight: symptom, text: ["CANCELLED AT ", "CANCELLED AT\n"], before: "(\\*\\*\\* (JOB|STEP) |^)\\S+ ON \\S+ ", source: "SchedMD/slurm src/slurmd/slurmstepd/req.c"}
      - {weight: symptom, text: ["TERM_OWNER", "TERM_ADMIN"], source: "LSF (from memory)"}

  stopped:
    cause: external
    blame: false
    summary: Something outside the job told it to stop, with a signal. SIGHUP means that its terminal closed.
    confirm: look for the sender at that time in `docker events`, `kubectl get events` or `sacct`.
    steps:
      - Run long jobs detached (`docker run -d`, tmux or sbatch), since nohup does not protect torchrun. In Kubernetes, check the liveness probe.
    signs:
      - {weight: symptom, text: "death signal, shutting down workers", unless_above: "(2|SIGINT) $", source: "pytorch/pytorch torch/distributed/elastic/agent/server/api.py"}
      - {weight: symptom, text: "got signal: ", after: "(?!2\\b)", before: "SignalException: Process \\d+ ", source: "pytorch/pytorch torch/distributed/elastic/multiprocessing/api.py"}
      - {weight: warning, text: "SignalException: Process ", after: "\\d+\\s*$", source: "pytorch/pytorch, the same line where a console broke it"}
      - {weight: warning, text: ["KeyboardInterrupt", "got signal: 2"], before: "^|[\\s:]", needs: progress, unless_above: "(except|raise) $", source: "CPython and torchrun (partly from memory)"}
      - {weight: warning, text: ["KeyboardInterrupt", "got signal: 2"], before: "^|[\\s:]", without: waits-for-peers, unless_above: "(except|raise) $", source: "CPython and torchrun (partly from memory)"}
      - {weight: symptom, text: "is killed by signal", after: ": ?(hangup|terminated|interrupt)", source: "pytorch/pytorch torch/csrc/DataLoader.cpp (from a report)"}
      - {weight: warning, text: ["Received SIGTERM", "SIGTERM received", "received SIGINT", "Received SIGHUP", "Keyboard interrupt"], unless_above: "regarding $", source: "Lightning, Ray and DeepSpeed (from a report)"}
      - {weight: warning, text: ["Terminated", "Hangup"], before: "^\\s*|line \\d+: +\\d+ |s\\]|it\\]", after: "(?<=(?-i:[a-z]))(\\s*$|\\s{2})", source: "the shell, job status"}
      - {weight: warning, text: ["exit code", "with code", "exitcode"], after: "\\s*[:=]?\\s*(143|130|-15)\\b", source: "the engine or launcher, reporting SIGTERM or SIGINT"}
      - {weight: suspect, text: "failed to exit within", after: ".{0,30}of signal", source: "moby/moby (from memory)"}
