"""Runs, phases, and who raised an exception."""

import pytest

from containerize.diagnose import diagnose_text

STEPS = "".join(f"step {n} | loss 2.{n}0 | 3.10 it/s\n" for n in range(5))
BANNER = "Setting OMP_NUM_THREADS environment variable for each process to be 1 in default\n"
OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."
TIMEOUT = "[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=811, OpType=ALLREDUCE)\n"
REPORT = "failed (exitcode: 1) local_rank: 0 (pid: 7) of binary: python\n  error_file: <N/A>\n"
SERVING = "INFO:     Application startup complete.\n"
STARTING = "| distributed init (rank 1): env://\n"
REFUSAL = "docker: Error response from daemon: unknown or invalid runtime name: nvidia.\n"
LIBRARY = "/opt/conda/lib/python3.11/site-packages/"


def traceback(exception, raised_in="/work/model.py", label=""):
    lines = [
        "Traceback (most recent call last):",
        '  File "/work/train.py", line 40, in <module>',
        "    main()",
        f'  File "{raised_in}", line 9, in step',
        "    work()",
        exception,
    ]
    return "".join(f"{label}{line}\n" for line in lines)


def node(time, body):
    return f"W0301 10:00:0{time}.000 7 run.py:793] {BANNER}{body}E0301 10:30:00.000 7 api.py:869] {REPORT}"


def cancelled(day):
    return f"slurmstepd: error: *** JOB 7 ON node1 CANCELLED AT 2026-{day}T10:00:00 ***\n"


def logged(day, message):
    return f"2026-{day} 10:00:00,000 INFO {message}\n" * 3


OPENING = "Job 7 on the queue\nTaking the first GPU\nReading the prompts\n"
CHATTER = "".join(f"Found a folder of clips, number {n}\n" for n in range(12))
NO_INTERFACE = "a:7:7 [0] bootstrap.cc:5 NCCL WARN Bootstrap : no socket interface found\n"
BUG = traceback("KeyError: 'image'")
STORIES = {
    "a failed run, then a sound one": (traceback(OOM) + STEPS, "none"),
    "a failed run, then a bug": (traceback(OOM) + BUG, "application"),
    "a failed launch, then a hang": (traceback(OOM) + REPORT + BANNER + TIMEOUT, "unknown"),
    "a failed launch, then one that is cut short": (traceback(OOM) + REPORT + BANNER, "unknown"),
    "two nodes' logs, one after the other": (node(1, traceback(OOM)) + node(2, TIMEOUT), "gpu-oom"),
    "a look around after the failure": (traceback(OOM) + "$ docker run --gpus all t nvidia-smi\n", "gpu-oom"),
    "a slow rank starts after another died": (
        BUG + "Loading checkpoint shards: 1/2\n" + REPORT,
        "application",
    ),
    "another rank's fallout": (
        traceback(OOM, label="[rank0]: ") + traceback("KeyError: 1", label="[rank1]: "),
        "gpu-oom",
    ),
    "a message that the process outlived": (
        "run.sh: line 2: nvidia-smi: command not found\n" + BUG,
        "application",
    ),
    "an error, then its process's usual business": (
        "(Core pid=8) ERROR 04-11 [a.py:5] Kernel X requires compute capability 9\n"
        + "(Core pid=8) INFO 04-11 [b.py:1] Using another backend\n" * 2
        + "Results saved to /out\n",
        "none",
    ),
    "noise after Ctrl-C": (
        STEPS + "KeyboardInterrupt\n" + traceback("AttributeError: no loader"),
        "external",
    ),
    "SIGKILL after a cancellation": (STEPS + "*** JOB 1 ON a CANCELLED AT 03:04 ***\nKilled\n", "external"),
    "a server that is stopped": (
        SERVING + "INFO:     Shutting down\n" + traceback("KeyboardInterrupt"),
        "none",
    ),
    "a server whose engine dies": (SERVING + traceback(OOM) + "INFO:     Shutting down\n", "gpu-oom"),
    "a crash after the work": (STEPS + "Training completed\n" + BUG, "application"),
    "a refusal, then a job that is killed": (REFUSAL + "Killed\n", "host-oom"),
    "a failed launch, then a job that is killed": (traceback(OOM) + REPORT + "Killed\n", "host-oom"),
    "a server that kills itself after its error": (traceback(OOM) + "Killed\n", "gpu-oom"),
    "a failed launch, and another node that waits": (traceback(OOM) + REPORT + TIMEOUT, "gpu-oom"),
    "a task fails before the others have started": (
        BUG + "srun: error: a: task 0: Exited with exit code 1\n" + STARTING * 3 + TIMEOUT,
        "application",
    ),
    "a failed run, then a command that hangs": (traceback(OOM) + "$ python b.py\n" + TIMEOUT, "unknown"),
    "a failed run, then a job step that crashes": (
        traceback(OOM) + "0: Segmentation fault\nsrun: error: a: task 0: Segmentation fault\n",
        "unknown",
    ),
    "a failed run, and a cancellation the next day": (
        node(1, traceback(OOM)) + cancelled("03-02"),
        "gpu-oom",
    ),
    "a failed run, and a cancellation in another month": (
        node(1, traceback(OOM)) + cancelled("05-02"),
        "external",
    ),
    "a failed run, then much output and a cancellation": (
        traceback(OOM) + "sorting the next file\n" * 2000 + cancelled("03-02"),
        "external",
    ),
    "a server that was stopped, then a job that is killed": (
        SERVING + "INFO:     Shutting down\nINFO:     Application shutdown complete.\n" + STEPS + "Killed\n",
        "host-oom",
    ),
    "a failed run, then one that starts and finishes": (BUG + STARTING * 3 + "Training completed\n", "none"),
    "a failed run, then many results": (BUG + "Elapsed time in this iteration: 0.05\n" * 400, "none"),
    "a warning of the driver, then a bug": (
        "a.py:1: UserWarning: CUDA initialization: The NVIDIA driver on your system is too old\n" + BUG,
        "application",
    ),
    "a failed run, then its first lines again and an answer": (
        OPENING + BUG + OPENING + "The tide is high at noon.\nReturn code=0\n",
        "none",
    ),
    "a run that is cut off, then its first lines again": (OPENING + STEPS + OPENING, "unknown"),
    "a run that is cut off, then one that hangs as it starts": (STEPS + STARTING, "unknown"),
    "a job on the CPU that prepares its data, and then begins": (
        "Using device: cpu\n" + STEPS + "wandb: Currently logged in\n" + STEPS,
        "gpu-runtime",
    ),
    "a failed run, and its standard output after its errors": (
        STEPS + traceback(OOM) + REPORT + STARTING * 3 + CHATTER,
        "gpu-oom",
    ),
    "a failed run, and a scheduler's epilogue": (
        traceback(OOM) + CHATTER + "Charge: 12.345\nLoad factor: 87.5%\nIdle: 3.25%\nJob finished\n",
        "gpu-oom",
    ),
    "a failed run, then much talk and figures": (
        BUG + CHATTER + "1  2.359  0.404\n2  2.330  0.818\n",
        "none",
    ),
    "a failed run, then much talk and an unknown error": (
        BUG + CHATTER + traceback("RuntimeError: NCCL error in: a.cpp", LIBRARY + "torch/c.py"),
        "unknown",
    ),
    "two nodes' logs, of which the second talks and waits": (
        BANNER
        + traceback(OOM)
        + REPORT
        + CHATTER
        + traceback(f"RuntimeError: {TIMEOUT}", LIBRARY + "torch/c.py"),
        "gpu-oom",
    ),
    "two nodes' logs, which open alike": (OPENING + traceback(OOM) + OPENING + TIMEOUT, "gpu-oom"),
    "a failed run, then one that warns from another Python and hangs": (
        traceback(OOM, LIBRARY + "torch/a.py")
        + "/env/lib/python3.9/site-packages/b.py:3: UserWarning: old\n"
        + TIMEOUT,
        "unknown",
    ),
    "a failed run, and a rank that warns and hangs": (
        traceback(OOM, LIBRARY + "torch/a.py") + LIBRARY + "b.py:3: UserWarning: old\n" + TIMEOUT,
        "gpu-oom",
    ),
    "an error that is cut off, then a start and another failure": (
        NO_INTERFACE + STARTING + traceback(OOM),
        "gpu-oom",
    ),
    "a failed run, then another script that is killed": (
        traceback(OOM) + "run.sh: line 3:  8 Killed  python3 other.py\n",
        "host-oom",
    ),
    "a failed run, whose own script is killed": (
        traceback(OOM) + "run.sh: line 3:  8 Killed  python3 train.py\n",
        "gpu-oom",
    ),
    "a server that was stopped, then a job that times out": (
        SERVING + "INFO:     Shutting down\nINFO:     Application shutdown complete.\n" + CHATTER + TIMEOUT,
        "unknown",
    ),
    "a run on the CPU, then another logger's run days later": (
        logged("03-01", "Using device: cpu") + "INFO 03-09 10:00:00 reading the clips\n" * 3 + STEPS,
        "none",
    ),
    "a run on the CPU that takes days": (
        logged("03-01", "Using device: cpu") + logged("03-09", "reading the clips") + STEPS,
        "gpu-runtime",
    ),
    "a run on the CPU, then one from before it began": (
        logged("03-09", "Using device: cpu") + logged("03-01", "reading the clips") + STEPS,
        "none",
    ),
    "a failed run, and a date that is no logger's": (
        node(1, traceback(OOM)) + "Image built on 2025-01-05 08:00:00\n",
        "gpu-oom",
    ),
    "a logger's error inside a traceback": (
        traceback("ERROR Failed to import Triton kernels. Error: none\nValueError: the moon is full"),
        "application",
    ),
    "an alarming line, then results": (
        "ERROR could not parse a reply\n" + CHATTER + "precision: 0.8125\nrecall: 0.7431\n",
        "none",
    ),
    "an alarming line, then a script's last words": ("ERROR could not parse a reply\nAll done\n", "unknown"),
    "settings are not progress": ("Namespace(min_acc=0.5, loss=1.0, seed=None, lr=0.1)\n", "unknown"),
    "loading is not progress": ("Loading weights: 100%|##| 4/4 [00:05<00:00, 1.31it/s]\n", "unknown"),
    "work that ends in an error": (STEPS + "writer: could not flush the queue\n", "unknown"),
}


@pytest.mark.parametrize("story", STORIES)
def test_story(story):
    log, cause = STORIES[story]
    assert diagnose_text(log).cause == cause


@pytest.mark.parametrize(
    ("exception", "raised_in", "cause", "confidence"),
    [
        ("KeyError: 'image'", "/work/data.py", "application", "certain"),
        ("RuntimeError: the moon is full", "/work/data.py", "application", "likely"),
        ("ValueError: the moon is full", LIBRARY + "transformers/trainer.py", "application", "likely"),
        ("RuntimeError: the moon is full", LIBRARY + "transformers/trainer.py", "unknown", None),
        ("KeyError: 'moon'", LIBRARY + "triton/runtime/driver.py", "unknown", None),
        ("ValueError: the moon is full", "/sgl-workspace/sglang/python/sglang/srt/utils.py", "unknown", None),
        (
            "FileNotFoundError: [Errno 2] gone",
            "/usr/lib/python3.11/multiprocessing/connection.py",
            "unknown",
            None,
        ),
    ],
)
def test_who_raised_it(exception, raised_in, cause, confidence):
    result = diagnose_text(STEPS + traceback(exception, raised_in))
    assert (result.cause, result.confidence, result.evidence[0].text) == (cause, confidence, exception)
    assert result.container_to_blame is (False if cause == "application" else None)


def test_tracebacks_are_told_apart_by_rank():
    ours = traceback("RuntimeError: the moon is full", LIBRARY + "cupy/core.py", "[rank0]: ").splitlines()
    theirs = traceback("", "/work/data.py", "[rank1]: ").splitlines()[:-1]
    mixed = [line for pair in zip(ours, theirs, strict=False) for line in pair]
    assert diagnose_text("\n".join([*mixed, ours[-1]])).problem == "unexplained-error"


def test_a_last_run_with_no_outcome_points_at_the_one_before():
    result = diagnose_text(traceback(OOM) + REPORT + BANNER)
    assert "earlier run in it failed at line 6" in result.summary


def test_what_may_be_another_run_is_never_certain():
    failed = traceback(OOM) + REPORT
    assert diagnose_text(failed).confidence == "certain"
    assert diagnose_text(failed + CHATTER * 5).confidence == "likely"
    result = diagnose_text(failed + TIMEOUT)
    assert (result.cause, result.confidence) == ("gpu-oom", "likely")
    assert "several runs. If one starts after line 8," in result.summary


def test_a_timeout_before_the_launchers_report_is_no_other_run():
    assert diagnose_text(BANNER + traceback(OOM) + TIMEOUT + REPORT).confidence == "certain"


def test_a_remedy_in_the_message_is_repeated():
    message = "RuntimeError: The weights are tied.\nPlease pass `safe_serialization=False` to save them."
    steps = diagnose_text(traceback(message, LIBRARY + "x/save.py")).next_steps
    assert steps[0] == 'The message itself says: "Please pass `safe_serialization=False` to save them."'


def test_a_server_is_not_told_to_accumulate_gradients():
    serving = " ".join(diagnose_text(traceback(OOM, LIBRARY + "vllm/worker.py")).next_steps)
    assert "--max-model-len" in serving
    assert "gradients" not in serving
    assert "gradients" in " ".join(diagnose_text(traceback(OOM)).next_steps)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("2026-01-02 10:00:0{0} INFO fold {0}: score 0.8{0}", "none"),
        ("Processed {0}/900 videos", "none"),
        ("{0}                 12.5{0}                 900.{0}5".ljust(86), "none"),
        ("Training:   0%|          | {0}/15625 [34:38<288:57:10, 66.71s/it]", "none"),
        ("Processing batch {0}/900", "none"),
        ("1.92238139{0}", "none"),
        ("kill_rate=5{0}.3%", "none"),
        ("Answer: it is {0}", "none"),
        ("The index is complete", "none"),
        ("llama_server: listening on http://127.0.0.1:8080", "none"),
        ("Playing:   0%|          | 2/1000 [56:12<9:13:56, 3372.21s/ep]", "none"),
        ("[rank 0 step  {0}0 t=  43s] PSNR=9.470", "none"),
        ("Fetching files:  50%|#####     | 2/4 [00:12<00:12, 6.21s/file]", "unknown"),
        ("Download complete", "unknown"),
        ("dropout: 0.{0}5", "unknown"),
        ("momentum: 0.999", "unknown"),
        ("Free memory: 23.4{0} GiB", "unknown"),
        ("Waiting for the server, {0}/60", "unknown"),
        ("Loaded shard {0}/9", "unknown"),
        ("2026-01-02 10:00:0{0} INFO version 2.1", "unknown"),
    ],
)
def test_work_is_known_by_its_shape(line, cause):
    assert diagnose_text("".join(line.format(number) + "\n" for number in range(1, 7))).cause == cause


def test_counting_does_not_hide_an_error():
    log = "".join(f"Processed {number}/900 videos\n" for number in range(9))
    assert diagnose_text(log + traceback(OOM)).cause == "gpu-oom"


def test_a_script_that_goes_on_after_a_failure_starts_no_new_run():
    log = traceback(OOM) + "cleaning up\n" * 1000 + "Total time: 4 s\nDone.\n"
    assert diagnose_text(log).cause == "gpu-oom"


def test_a_cancelled_job_is_a_run_of_its_own_if_it_started_anew():
    failed = traceback(OOM) + REPORT
    assert diagnose_text(failed + cancelled("01-02")).cause == "gpu-oom"
    assert diagnose_text(failed + "wandb: Tracking run with wandb\n" + cancelled("01-02")).cause == "external"


def test_a_version_that_deepspeed_accepts_is_no_fault():
    accepted = (
        "Installed CUDA version 12.2 does not match the version torch was compiled with 12.8 "
        "but since the APIs are compatible, accepting this combination\n"
    )
    assert diagnose_text(accepted).cause == "unknown"


def test_ranks_that_run_out_of_memory_at_different_sizes_are_one_run():
    log = traceback(OOM) + traceback(OOM.replace("2.00", "3.50")) + REPORT
    assert diagnose_text(log).line == 6


def test_an_earlier_failure_is_named_unless_the_last_run_has_its_own():
    assert "earlier run in it failed at line 6" in diagnose_text(traceback(OOM) + STEPS).summary
    assert "earlier run" not in diagnose_text(traceback(OOM) + BUG).summary


def test_a_wrapped_loading_bar_is_not_progress():
    bar = "\rLoading safetensors checkpoint shards:  88% Completed | 7/8 [00:05<00:00,\n1.53it/s]\n"
    assert diagnose_text("Using the default settings".ljust(80, ".") + "\n\n" + bar * 4).cause == "unknown"
