# The lines that give a log its structure: where a run starts and ends, and what its processes are doing.
problems: {}

facts:
  launch:  # printed once by each launch, or once on each of its nodes
    - {text: ["nohup: ignoring input", "nohup: appending output"]}
    - {text: "Setting OMP_NUM_THREADS environment variable for each process"}
    - {text: "cmd = ", before: "runner\\.py:\\d+:main\\] "}
    - {text: "The following values were not passed to `accelerate launch`"}
    - {text: ["vLLM API server version", "server_args=ServerArgs("]}
    - {text: "non-default args: {"}
    - {text: "Started a local Ray instance"}
    - {text: "GPU available: True"}
    - {text: ["== CUDA ==", "== PyTorch ==", "== TensorFlow ==", "== Triton Inference Server =="]}
    - {text: "server config", before: "routes\\.go:\\d+:? (INFO |msg=\")"}
    - {text: ["MCW rank 0 ", "nThread 1 nGpus"]}
    - {text: "Sender: LSF System"}
    - {text: "will restart worker group"}
  command:  # what somebody typed next, which may be a new run or only a look around
    - text: ["docker run ", "docker start ", "docker compose up", "docker-compose up", "podman run ", "singularity ", "apptainer ", "srun ", "torchrun ", "deepspeed ", "accelerate launch", "mpirun ", "vllm serve", "python ", "python3 ", "bash ", "sh "]
      before: "(^|[\\w\\])~] ?)[$#] (sudo )?|^\\++ "
      unless: "nvidia-smi|\\bdf\\b|ulimit|python3? -(c|m pip)|collect_env"
    - {text: ["Loading requirement: ", "The following have been reloaded", "Lmod is automatically replacing", "Lmod has detected"]}  # a batch script's `module load`
  start-up:  # printed by each process as it starts
    - {text: ["Setting ds_accelerator to", "Automatically detected platform", "Initializing a V1 LLM engine", "Initializing an LLM engine", "Started server process"]}
    - {text: ["This TensorFlow binary is optimized", "oneDNN custom operations are on", "Successfully opened dynamic library", "Creating TensorFlow device", "Created TensorFlow device"]}
    - {text: ["wandb: Currently logged in", "wandb: Tracking run with", "Global seed set to", "Seed set to ", "GPU available: ", "Namespace("]}
    - {text: ["Loading checkpoint shards", "Loading safetensors checkpoint shards", "Load weight begin", "Loaded module: "]}
    - {text: ["HPU available: ", "TPU available: ", "WORLD INFO DICT", "Welcome to bitsandbytes"]}
    - {text: ["NCCL INFO Bootstrap", "NCCL INFO cudaDriverVersion", "distributed init (rank", "peer ranks. Expected number of connected"]}
    - {text: ["loading configuration file", "Process rank: ", "***** Running training", "MCW rank ", "Using device: ", "Initializing distributed: "]}
    - {text: "NCCL version ", before: "^\\s*|\\d: "}
  begins:  # the part of start-up that a job has behind it once it works
    - {text: ["NCCL INFO Bootstrap", "NCCL INFO cudaDriverVersion", "distributed init (rank", "WORLD INFO DICT", "Process rank: ", "wandb: Currently logged in"]}
    - {text: ["Initializing a V1 LLM engine", "Initializing an LLM engine", "Started server process"]}
  several-ranks:  # so a process that dies may leave others running
    - {text: ["Setting OMP_NUM_THREADS environment variable for each process", "WORLD INFO DICT", "were not passed to `accelerate launch`", "MCW rank ", "NCCL INFO Bootstrap", "distributed init (rank", "Initializing distributed: "]}
    - {text: "cmd = ", before: "runner\\.py:\\d+:main\\] "}
    - {text: ["vLLM API server version", "server_args=ServerArgs(", "Started a local Ray instance"]}
    - {text: "srun: error: ", after: "\\S+ tasks? \\d"}
  loading:  # neither work nor its result
    - {text: ["Loading ", "Downloading ", "Capturing ", "Compiling ", "Initializing ", "Waiting for ", "Warming up", "Building "], before: "^\\s*|[\\]:|)-] *"}
    - {text: "leaked semaphore"}
  progress:
    - {text: ["accuracy", "acc"], before: "^|[\\s_'\"]", after: "['\"]?\\s*[:=]?\\s*\\d+\\.\\d", unless_above: &settings-dump "(threshold|target|min|best)_$|(Namespace|Args|Arguments|Config)\\([^\\n]*$|=(None|True|False), [^\\n]{0,400}$"}
    - {text: ["Saving model checkpoint", "saved checkpoint", "checkpoint saved"]}
    - {text: "loss", after: "(?!_?(scale|weight|coef|factor|ratio|lambda|alpha))\\w{0,8}['\"]?\\s*[:=|]?\\s*-?\\d+\\.\\d", unless_above: *settings-dump}
    - text: ["it/s", "s/it", "tokens/s", "samples/s", "images/s", "img/s", "ms/step", "s/step", "batch/s", "s/batch"]
      before: "[\\d.]+ ?"
      unless_before: "Load(ing)?\\b|Download|Fetching|Captur|Resolving data|Extracting|Generating \\w+ split|Tokeniz|Compil|Autotun|Warm(ing )?up|Scanning|(\\s|^)0%(?!\\|[^|]*\\| *[1-9])"
    - {text: "HTTP/1.1", after: "\\W{1,3}200\\b", unless_before: "(health|metrics|ping|ready)\\w* $"}
    - {text: ["step ", "epoch ", "iter ", "iteration "], before: "^|[\\s\\[]", after: "\\s*\\[?\\d+(/ *\\d+)?\\]?\\s*([|:,]|done|complete|\\s.{0,40}=\\s*\\d+\\.\\d{3})", unless: "^\\w+ \\d+(/\\d+)?:\\s+0%|^step \\d+/\\d+ : [A-Z]+ "}
    - {text: ["step:", "epoch:", "iter:", "iteration:"], before: "(^|[\\s\\[(])(train |global_)?", after: " ?\\[?\\s*\\d+\\]?(\\s*[/\\[]|,? +(- |\\| )?\\w+[/:= ])|(?<=iteration:) \\d+$", unless_above: *settings-dump}
    - {text: ["batch ", "episode ", "sample "], before: "^|[\\s\\[]", after: "[1-9]\\d* ?(/|of) ?\\d+", unless_before: "load|skip|error|fail|warm|captur"}
    - {text: "POST /", after: "\\S+ [\\d.]* ?200\\b"}
    - {text: "[GIN] ", after: ".{0,30}\\| 200 \\|.*POST"}
    - {text: ["tokens per second", "samples per second", "TFLOP/s", "tok/s"], before: "[1-9][\\d.]* ?"}
  output:  # what a model computed
    - {text: "tensor(", after: "[\\[\\s]*-?\\d"}
    - {text: ["device='cuda:", "Generated text"]}
  result:  # what a short job prints in place of progress. A script may print it after a failure too.
    - {text: ["Total time", "Elapsed time", "Time taken", "Time elapsed", "Execution time", "Inference time", "Results saved", "Saved to", "Written to", "wandb: Run summary", "wandb: Run history", "time total: "], unless: "^written to STDERR"}
    - {text: ["Done", "Finished", "Success"], before: "^\\s*|[\\]|:Z-] *", after: "(?:[.!]|\\s*$)"}
    - {text: "PASS", before: "^|[\\s:]", after: "(?<=(?-i:PASS))(ED)?\\b"}
  serving:
    - {text: ["Application startup complete", "Uvicorn running on", "server is listening on", "Started GRPCInferenceService", "Started HTTPService", "The server is fired up and ready", "Running on local URL"]}
    - {text: ["all slots are idle", "To see the GUI go to", "* Running on http", "Model server started", "You can now view your Streamlit app"]}  # llama.cpp, ComfyUI, Flask and TorchServe
    - {text: "Listening on ", after: "\\S+ \\(version \\d"}
  finished:
    - {text: ["training ", "job ", "run ", "evaluation ", "inference "], before: "^|[\\s\\]:]", after: "(has |is )?(finished|completed?|done|succeeded)\\b", unless: "error|fail|code [1-9]"}
    - {text: ["Finished training", "'train_runtime'", "exits successfully", "Avg bus bandwidth", "Execution status: PASS", "`Trainer.fit` stopped"]}
    - {text: ["Training took ", "Training time "], after: "\\d"}
    - {text: "Processed prompts: 100%"}
    - {text: "succeeded", before: "Job '\\S+' "}
    - {text: ["exited with code", "exit code", "exit status", "return code"], after: "[:=\\s]+0\\b"}
    - {text: ["Result = PASS", "Test PASSED", "completed successfully", "finished successfully", "Out of bounds values : 0 OK"]}
    - {text: " passed", before: "= \\d+", after: "(, \\d+ (warnings?|skipped))* in "}
  shutdown:  # a server begins to stop, because it was told to or because its engine died
    - {text: ["Shutting down FastAPI HTTP server", "shutdown triggered", "trigger received signal", "Gracefully exiting", "Exiting Triton Server", "Signal (15) received", "Signal (2) received"]}
    - {text: "Shutting down", before: "INFO: +", after: "\\s*$"}
  ended:  # the launcher, the shell or the scheduler reports that the whole job is over
    - {text: ["traceback : ", "error_file: ", "exits with return code", "noticed that process rank", "detected that one or more processes exited"]}
    - {text: "signal ", after: "\\d+ \\(", above: "noticed that process rank.{0,120}\\son\\s+$"}
    - {text: "terminated normally", before: "Primary job +"}
    - {text: "CANCELLED AT ", before: "\\*\\*\\* JOB \\S+ ON \\S+ "}
    - {text: "exited with code ", after: "[1-9]\\d*\\s*($|\\(restarting)"}
    - {text: ["Engine core initialization failed. See", "Engine process failed to start. See"], before: "Error: "}
    - {text: "got signal: ", before: "SignalException: Process \\d+ "}
    - {text: ["(core dumped)", "Detected KeyboardInterrupt, attempting graceful shutdown"]}
    - {text: ["Bus error", "Segmentation fault", "Aborted"], before: "line \\d+: +\\d+ "}
    - {text: "srun: error: ", after: "\\S+ tasks? [\\d,-]+: "}
    - {text: ["Killed", "Terminated"], before: "^\\s*|line \\d+: +\\d+ |\\]", after: "(?<=(?-i:[a-z]))(\\s*$|\\s{2})"}
    - {text: "Application shutdown complete"}
    - {text: "died from signal ", before: ": rank \\d+ "}  # the mpiexec of HPE's PALS
  none-left:  # mpirun passes on the output of every node, and prints this last
    - {text: ["noticed that process rank", "detected that one or more processes exited"]}
  died:  # one process is dying of an error, although no traceback shows that
    - {text: ["HYDRA_FULL_ERROR=1 for a complete stack trace", "[SignalInfo: *** SIG", "Test NCCL failure", "FAILED (errors=", "FAILED (failures="]}  # Hydra, Paddle, nccl-tests and unittest
  refused:  # the engine did not start the container, or a launcher or an interpreter did not start the program
    - {text: ["has detected an attempt to run as root", "There are not enough slots available in the system"]}
    - {text: ["Error while finding module specification", "can't open file '", "No module named "], before: "python[\\d.]*: "}
    - {text: "error: ", before: "\\.py: ", after: "unrecognized arguments|the following arguments are required|argument -"}
    - {text: "Error: listen tcp", before: "^"}
    - {text: ["Error response from daemon", "container creation failed", "pyxis: couldn't start container", "ORTE was unable to reliably start", "invoking the NVIDIA Container Runtime Hook directly"]}
    - {text: "nvidia-container-cli: ", after: "\\w+ error: "}
    - {text: ": not found", before: ": exec: \\S+"}
  exit-1:
    - {text: ["exitcode", "return code", "exit code", "exit status", "exited with code"], after: "\\s*[:=]?\\s*1\\b"}
  server:
    - {text: ["vLLM API server", "server_args=ServerArgs(", "(APIServer pid=", "(EngineCore", "/vllm/", "/sglang/", "text_generation_server", "tritonserver", "llama_model_load", "ggml_", "Uvicorn running on"]}
  harmless:  # errors that programs log on their way to a sound start. Nothing else in such a message counts.
    - {text: ["Cannot use FA version", "Failed to import Triton kernels", "Error retrieving safetensors", "Could not retrieve safetensors metadata", "Triton not installed or not compatible", "Failed to import vendored deep_gemm"], source: "vllm-project/vllm 0.35"}
    - {text: ["Failed to import from vllm._C", "Failed to import from vllm._rocm_C", "Failed to import from amdsmi", "NVLink detection failed", "NVLink detection not possible", "XGMI detection failed", "Failed to get NUMA node"], source: "vllm-project/vllm 0.35, vllm/platforms"}
    - {text: ["SymmMemCommunicator: ", "Failed to initialize FlashInfer All Reduce workspace", "Failed to compile NCCL memory allocator", "Failed to determine ROCm for quick allreduce"], source: "vllm-project/vllm 0.35, vllm/distributed/device_communicators"}
    - {text: ["Failed to connect to NVIDIA artifactory", "Failed to collect TPU information", "operation scheduled before its operands"], source: "vllm-project/vllm 0.35"}
    - {text: "Found ulimit of ", after: "\\d+ and failed", source: "vllm-project/vllm 0.35, vllm/utils/system_utils.py, which names an error that may come"}
    - {text: ["Ignore import error when loading", "Failed to import pynvml", "Failed to import amdsmi", "Failed to import pymtml", "Failed to import from custom_ar", "GPU fabric clique query failed", "PyMscclpp is unavailable"], source: "sgl-project/sglang 1.0"}
    - {text: ["No handler function found", "HandlerFileNotFoundError", "Failed to import deep_gemm", "Could not initialize symmetric memory"], source: "vLLM, SGLang and their plug-ins (from a report, or from memory)"}
    - {text: ["Unable to register cu", "computation placer already registered", "TF-TRT Warning", "All log messages before absl::InitializeLog"]}
    - {text: ["Failed to establish connection to the metrics exporter agent", "Failed to establish connection to the event+metrics exporter agent", "Failed to start the dashboard", "Failed to detect the name of this notebook"]}
    - {text: ["Error while calling W&B API", "wandb: Network error"]}
    - {text: "couldn't chdir to", after: ".*going to /tmp instead"}
    - {text: "No such file or directory", before: "\\bdf: \\S*\\.triton\\S* "}
    - {text: "undefined reference to", before: "libcufile\\.so: "}
    - {text: "cannot find -l", after: "(aio|cufile)\\b"}
    - {text: "ld returned 1 exit status", above: "(-laio|-lcufile|libcufile)[^\\n]*\\n[^\\n]*$"}
    - {text: "died, exit code: -15"}
    - {text: "pip's dependency resolver does not currently"}
    - {text: "from LD_PRELOAD cannot be preloaded"}
