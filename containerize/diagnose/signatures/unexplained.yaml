# Failures that do not say why, and the verdicts on a log with no failure.
problems:
  sigkill:
    cause: unknown
    suspects: host-oom
    becomes: {not-oom-killed: sigkill, ram-nearly-full: killed-with-ram-full, shell-saw-the-kill: killed-alone, no-progress: killed-alone}
    summary: A process was killed with SIGKILL, and the log does not say by whom. Running out of host RAM is the usual reason.
    steps:
      - "Ask who killed it: `docker inspect -f '{{.State.OOMKilled}}' NAME`, `kubectl describe pod NAME`, `sacct -j ID`, or `dmesg -T | grep -i oom` on the host."
      - Add that output to the log, and diagnose it again.
    signs:
      - {weight: symptom, text: ["exitcode", "return code", "exit code", "exit status", "with code"], after: "\\s*[:=]?\\s*\\(?(-9|137)\\b", source: "torchrun, DeepSpeed and the engines"}
      - {weight: symptom, text: "SIGKILL", before: "signal (9 )?\\(?|Signals\\.", unless_above: "(closing|forcefully|Sending)[^\\n]{0,60}$", source: "pytorch/pytorch"}
      - {weight: symptom, text: "Killed", before: "^\\s*|[|\\]:Z]\\s*|\\d\\s+|signal 9 \\(", after: "(?<=(?-i:Killed))(\\s*$|\\)|\\s{2}| (?!process|by|due|it\\b|the\\b)\\S)", source: "the shell, job status"}
      - {weight: symptom, text: "signal", before: "(with|by|on) |terminated: ", after: "( 9\\b|: killed)", unless_above: "(closing|forcefully|Sending|worker \\(pid)[^\\n]{0,60}$", source: "launchers, reporting SIGKILL"}

  collective-timeout:
    cause: unknown
    summary: A collective timed out, because some rank never joined it. The ranks that report this are the ones that waited, and the log does not show what held up the other.
    steps:
      - Collect every rank's log, and read the one that does not report the timeout.
      - Run again with NCCL_DEBUG=INFO and TORCH_NCCL_TRACE_BUFFER_SIZE=2000. While it hangs, `py-spy dump` shows where each rank is.
      - If it is the very first collective, try NCCL_P2P_DISABLE=1 on one host, and check NCCL_SOCKET_IFNAME across hosts.
    signs:
      - {weight: symptom, text: ["Watchdog caught collective operation timeout", "watchdog got stuck", "Socket Timeout", "wait timeout after"], source: "pytorch/pytorch"}
      - {weight: symptom, text: "Timed out waiting ", after: "\\d+ms for", source: "pytorch/gloo"}
      - {weight: warning, text: "were submitted to be reduced, gathered or broadcasted by subset", source: "horovod/horovod horovod/common/stall_inspector.cc (from a report)"}
      - {weight: warning, text: "No available shared memory broadcast block found", source: "vllm-project/vllm vllm/distributed/device_communicators/shm_broadcast.py"}
      - {weight: symptom, text: "has inconsistent 0 params", source: "pytorch/pytorch, when DDP's first collective never arrives (from memory)"}

  peer-gone:
    cause: unknown
    at_exit: true
    summary: Another process of the job went away, and this log has only the survivors' side.
    steps:
      - Collect the logs of every rank and node, and diagnose them together. The one that stopped first has the cause.
      - If it left no message, look for OOMKilled in `docker inspect` or `kubectl describe pod`.
    signs:
      - {weight: warning, text: ["Connection closed by peer", "Connection reset by peer", "Broken pipe"], source: "gloo and glibc"}
      - {weight: warning, text: ["Connection closed by remote peer", "remote process exited or there was a network error"], source: "NVIDIA/nccl"}
      - {weight: warning, text: "failed to recv, got 0 bytes", source: "pytorch/pytorch"}
      - {weight: symptom, text: "exited unexpectedly", before: "DataLoader worker \\(pid.{1,200}\\) ", source: "pytorch/pytorch"}
      - {weight: symptom, text: ["The actor died unexpectedly", "A worker died or was killed"], source: "ray-project/ray"}
      - {weight: symptom, text: "Invalid receiver queue pair number", source: "ofiwg/libfabric, the EFA provider (from a report)"}
      - {weight: symptom, text: ["Raylet is terminated", "local raylet died", "has abruptly died", "was terminated abruptly"], source: "Ray, Datasets and CPython's process pools (partly from memory)"}
      - {weight: symptom, text: ["died unexpectedly, shutting down", "EngineDeadError: ", "Received sigquit from a child process", "scheduler is dead"], source: "vLLM and SGLang (from a report)"}
      - {weight: symptom, text: ["The node with node id", "WorkerCrashedError: ", "OwnerDiedError: ", "NodeDiedError: "], unless: "^the node with node id(?!.*marked dead)", source: "ray-project/ray ray/exceptions.py, and the raylet"}

  nccl-error:
    cause: unknown
    suspects: [shm, network]
    at_exit: true
    summary: NCCL failed, and keeps its reason to itself unless NCCL_DEBUG is set.
    steps:
      - Run again with NCCL_DEBUG=INFO and diagnose that log. The first NCCL WARN line has the reason.
      - Meanwhile, check `df -h /dev/shm` in the container. Its default 64 MiB is the most common cause of a system error.
    signs:
      - {weight: symptom, text: ["unhandled system error", "unhandled cuda error"], source: "NVIDIA/nccl src/init.cc"}
      - {weight: symptom, text: ["NCCL error in", "NCCL error: ", "NCCL communicator was aborted", "ncclInternalError", "ncclInvalidUsage", "ncclSystemError"], source: "pytorch/pytorch"}
      - {weight: noise, text: "NCCL WARN", unless: "libibverbs|ignoring", cleared_by: connected, source: "NVIDIA/nccl"}

  crash:
    cause: unknown
    summary: Native code crashed, and the log does not say why.
    steps:
      - Run again with PYTHONFAULTHANDLER=1, NCCL_DEBUG=INFO and CUDA_LAUNCH_BLOCKING=1, and on one GPU, to see where.
      - Check `dmesg -T` on the host for an Xid, and `df -h /dev/shm` in the container.
    signs:
      - {weight: symptom, text: ["Segmentation fault", "Floating point exception", "double free or corruption"], unless: "^floating point exception trap", source: glibc}
      - {weight: symptom, text: ["exitcode", "return code", "exit code", "with code"], after: "\\s*[:=]?\\s*\\(?(-11|139)\\b", source: "torchrun, DeepSpeed and the engines"}
      - {weight: symptom, text: "SIGSEGV", before: "signal (11 )?\\(?|Signals\\.|\\*\\*\\* ", source: "pytorch/pytorch"}
      - {weight: symptom, text: ["CUDA error: ", "cuda runtime error", "cuDNN error: ", "Cuda failure ", "invalid device context"], source: "PyTorch and NCCL, passing on CUDA's errors (partly from memory)"}
      - {weight: symptom, text: "Bus error", needs: sigbus-not-shm, source: "glibc, strsignal"}
      - {weight: symptom, text: ["DNN library initialization failed", "Could not create cudnn handle", "Failed to get convolution algorithm"], source: "openxla/xla (partly from memory)"}

  interrupted:
    cause: unknown
    summary: Somebody pressed Ctrl-C while the ranks were waiting for each other, before the job did any work. If it hung, the log does not say why.
    steps:
      - While it hangs, run `py-spy dump` on each rank, and set NCCL_DEBUG=INFO.
      - If it waits in the first collective, try NCCL_P2P_DISABLE=1 on one host, and check NCCL_SOCKET_IFNAME across hosts.
    signs:
      - {weight: warning, text: ["KeyboardInterrupt", "got signal: 2"], before: "^|[\\s:]", needs: waits-for-peers, without: progress, source: "CPython and torchrun (partly from memory)"}

  unexplained-error:
    cause: unknown
    summary: The job ended in this error. No signature knows it and the user's own code did not raise it, so it may come from the program or from the container.
    steps:
      - Run the same command on one GPU, and outside the container if you can. The same error there clears the container.
      - Search the issues of the library that raised it for this message.
    signs:
      - {weight: hint, text: ["Check failed: ", "GGML_ASSERT", "panicked at", "Assertion `", "Assertion failed", "LLVM ERROR", "Lmod has detected the following error"], source: "glog, ggml, Rust, glibc, LLVM and Lmod (partly from memory)"}
      - {weight: noise, text: ["error", "fatal", "failed"], before: "^|[\\s\\[:|=]", after: "(?:(?<=(?-i:ERROR|FATAL|Error|Fatal))|(?<=(?-i:FAILED)))(:|\\]|\\s|$)", unless: "^error\\W{0,3}(rate|[\\d.e-]+\\s*($|[,|%]))", unless_above: "(WARN|INFO|DEBUG)[^\\n]{0,200}$|\\w $", source: "any logger"}
      - {weight: noise, text: ["Error: ", "Exception: "], before: "(?-i:[a-z])", unless_above: "(WARN|Warning|INFO|DEBUG)[^\\n]{0,200}$", source: CPython}
      - {weight: noise, in_error: true, text: ["error: ", "fatal: ", "failed to ", "unable to ", "could not ", "cannot ", "can't ", "failed: ", "failed with "], before: "^\\s*|[|\\]:] +", source: any program}
      - {weight: noise, text: ["permission denied", "access denied", "refused", "timed out", "invalid ", "aborting", "giving up"], before: "^[\\w./-]+: .{0,60}|^\\s*", unless_above: "(WARN|Warning|INFO|DEBUG|NOTE|wandb)[^\\n]{0,240}$", source: any program}
      - {weight: noise, text: ["No such file or directory", "Permission denied", "Operation not permitted", "Input/output error"], before: ": ", after: "\\s*$", unless_above: "(WARN|Warning|INFO|DEBUG|: [WI] )[^\\n]{0,240}$", source: "glibc, strerror"}

  failed:
    cause: unknown
    summary: The job failed, but the log has no line that says why.
    steps: &collect
      - Capture the whole output of every rank, with standard error (`2>&1`, `kubectl logs --previous`), and set NCCL_DEBUG=INFO.
      - Add the container's state (`docker inspect` or `kubectl describe pod`) and the host's `dmesg -T`, and diagnose them together.
    signs:
      - {weight: exit, text: ["exitcode", "return code", "exit code", "exit status", "exited with code", "exited with status"], after: "\\s*[:=]?\\s*\\(?-?[1-9]", source: "torchrun, DeepSpeed and the engines"}
      - {weight: exit, text: ["ChildFailedError", "terminate called", "Aborted (core dumped)", "CrashLoopBackOff", "Error response from daemon", "the job has been aborted", "Engine core initialization failed"], source: "launchers and engines"}
      - {weight: noise, text: "Traceback (most recent call last)", unless_above: "(Exception ignored|Error in atexit|--- Logging error)[^\\n]*\\n?[^\\n]*$|(WARNING|DEBUG)[^\\n]{0,80}$", source: CPython}

  silent:
    cause: unknown
    summary: The log ends before the job did any work, and names no error. It may be cut short, the job may hang, or something killed it without a word.
    steps: *collect
    steps_if:
      via-p2p:
        - If the job hangs here, run again with NCCL_P2P_DISABLE=1. If it then runs, GPU peer-to-peer is broken on this host.
        - Otherwise, `py-spy dump` shows where each rank waits.

  healthy:
    cause: none
    blame: false
    summary: The log shows a job at work, and no failure that it did not get over.
    steps:
      - If the job did fail, its last words are elsewhere. Capture standard error too, and every rank's log.

facts:
  loader-worker:
    - {text: ["in DataLoader worker process", "DataLoader worker (pid"]}
  exit-127:
    - {text: ["exit code", "exit status", "with code", "exitcode", "unable to reliably start"], after: "\\W{0,8}127\\b| one or more"}
  not-oom-killed:
    - {text: "OOMKilled", after: "\\W{0,5}(is |was )?false"}
    - {text: "false", before: "^|[\\s:\"]", above: "\\.OOMKilled ?\\}\\}[^\\n]{0,100}\\s.{0,120}$"}
  shell-saw-the-kill:
    - {text: "Killed", before: "^\\s*|line \\d+: +\\d+ |[\\]|:Z] ?", after: "(?<=(?-i:Killed))(\\s*$|\\s+(python|torchrun|deepspeed|accelerate|\\S*[/=]))", unless_above: "(task|signal)[^\\n]{0,12}$"}
    - {text: "Killed", before: "line \\d+: +\\d+ "}
  waits-for-peers:
    - {text: ["Init COMPLETE", "Connected all rings", "via P2P/", "init_process_group", "_rendezvous", "in barrier", "in all_reduce", "in _verify_param_shape", "in synchronize"]}
