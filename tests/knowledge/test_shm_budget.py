import pytest
from hypothesis import given
from hypothesis import strategies as st

from containerize.knowledge.nccl_shm import NcclUse
from containerize.model.changes import SetShm
from containerize.model.fact import Fact, Facts
from containerize.model.units import GIB, MIB
from containerize.sizing import Demand, budget, least_grant, measured_remedy
from tests.knowledge.nccl_runs import MEASURED, as_a_spec
from tests.specs import findings, job, pod


def test_every_measured_case_lies_between_the_floor_and_the_peak():
    assert len(MEASURED) == 246
    for row in MEASURED:
        need = job(*as_a_spec(row)).budget
        assert need.floor <= int(row["shm_bytes_peak"]) <= need.peak <= least_grant(need), row


def test_no_measured_crash_passes_in_silence_and_no_sound_run_is_an_error():
    for row in MEASURED:
        found = findings(*as_a_spec(row))
        if row["survives_64MiB"] == "no":
            assert {"error shm-too-small", "warning shm-too-small"} & set(found), row
        else:
            assert "error shm-too-small" not in found, row


def test_the_floor_is_the_measured_use_where_the_files_show_all_that_counts():
    plain = [row for row in MEASURED if row["topology"] == "pcie-nop2p-l4" and row["communicators"] == "1"]
    plain = [row for row in plain if "traffic" not in row["settings"] and "PROTO" not in row["settings"]]
    assert len(plain) > 40
    for row in plain:
        assert job(*as_a_spec(row)).budget.floor >= 0.995 * int(row["shm_bytes_peak"]), row


@pytest.mark.parametrize(
    ("image", "spec", "severity"),
    [
        ("pytorch/pytorch:2.8.0", "", "warning"),
        ("pytorch/pytorch:2.8.0", "securityContext: {seccompProfile: {type: RuntimeDefault}}", "error"),
        ("pytorch/pytorch:2.5.1", "", "error"),
    ],
)
def test_a_pod_without_seccomp_may_keep_a_new_nccls_buffers_elsewhere(image, spec, severity):
    text = pod("command: [torchrun, --nproc_per_node=4, t.py]", spec, gpus=4)
    assert findings(text.replace("image: i", f"image: '{image}'")) == [f"{severity} shm-too-small"]


@pytest.mark.parametrize(("basis", "floor"), [("measured", 321), ("stated", 321), ("recipe", 0)])
def test_only_a_certain_batch_counts_toward_the_floor(basis, floor):
    need = budget(Demand(4, Facts(workers=Fact(4, "stated"), batch_bytes=Fact(8 * MIB, basis))))
    assert (round(need.floor / MIB), round(need.peak / MIB)) == (floor, 321)


@given(
    st.builds(
        NcclUse,
        ranks=st.integers(1, 16),
        nodes=st.sampled_from([1, 2, None]),
        version=st.sampled_from([None, (2, 18), (2, 27), (2, 32)]),
        driver=st.sampled_from([None, (470,), (570,)]),
        p2p=st.booleans(),
        numa_calls=st.booleans(),
        env=st.dictionaries(
            st.sampled_from(
                [
                    f"NCCL_{name}"
                    for name in "MIN_NCHANNELS MAX_NCHANNELS BUFFSIZE SHM_DISABLE CUMEM_ENABLE".split()
                ]
            ),
            st.sampled_from(["0", "1", "8", "999", "-1", "x"]),
        ),
    ),
    st.integers(0, 16),
    st.none() | st.tuples(st.integers(1, GIB), st.sampled_from(["stated", "recipe"])),
)
def test_the_grant_covers_the_peak_and_the_peak_the_floor(nccl, workers, batch):
    facts = Facts(workers=Fact(workers, "stated"), batch_bytes=batch and Fact(*batch))
    need = budget(Demand(nccl.ranks, facts, nccl=nccl))
    assert 0 <= need.floor <= need.peak
    assert least_grant(need) >= max(1.25 * need.peak, nccl.ranks * GIB)


def test_a_size_that_ipc_none_overrules_is_no_room_for_a_measured_job():
    resolved = job(
        "docker run --ipc=none --shm-size=4g -l containerize.batch_bytes=32m img python t.py --num_workers 2"
    )
    assert measured_remedy(resolved, shm=0, limit=None) == (SetShm(4 * GIB),)
