"""Binning against the real Tonic, and data from the real torch.

pytest starts this same file as a script in the frameworks' environment, for each check.
"""

import os
import site
import subprocess
import sys
from pathlib import Path

CAMERA = (2, 34, 34)


def in_the_real(check):
    from tests.frameworks.calling import ENVIRONMENT, ROOT

    # The packages that nir needs come last, from the environment of the tests.
    command = [ENVIRONMENT / "bin/python", __file__, check.__name__, *site.getsitepackages()]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(ROOT)})


def test_nmnist():
    in_the_real(check_nmnist)


def test_shd():
    in_the_real(check_shd)


def test_where_tonic_differs():
    in_the_real(check_differences)


def test_torch():
    in_the_real(check_torch)


def dataset_of(kind, transform=None):
    kind._check_exists = lambda self: True  # Nothing is downloaded.
    return kind(".", train=False, transform=transform)


def frames_from_zero(sensor_size, microseconds, steps):
    """Return the transform that docs/data.md gives as the equal of --bin and --steps."""
    from tonic.transforms import ToFrame

    end = steps * microseconds
    return ToFrame(sensor_size, time_window=microseconds, start_time=0, end_time=end)


def assert_same_as_frames(kind, path, shape, microseconds):
    """Compare the files, Tonic's events, and its frames in a DataLoader."""
    import numpy as np
    from torch.utils.data import DataLoader

    from tests.support.data import load, values

    ours = load(path, shape, bin=f"{microseconds}us")
    framed = dataset_of(kind, frames_from_zero(kind.sensor_size, microseconds, ours.steps))
    # Tonic lists a folder in the order of the file system.
    order = np.argsort(framed.data) if len(framed.data) else np.arange(len(framed))
    theirs = np.stack([framed[n][0].reshape(-1, *shape) for n in order], axis=1)
    assert theirs.sum() > 10_000 and np.array_equal(values(ours), theirs)
    assert ours.labels.tolist() == [framed[n][1] for n in order]
    for given in (dataset_of(kind), framed, DataLoader(framed, batch_size=7)):
        found = load(given, shape, bin=f"{microseconds}us")
        assert np.array_equal(values(found)[:, order], theirs)
        assert np.array_equal(found.labels[order], ours.labels)
    print(f"\n{kind.__name__}: {theirs.sum():,} events at {microseconds} us, binned as by Tonic")


def check_nmnist():
    import numpy as np
    import tonic

    from tests.support.data import camera_events, write_nmnist

    for sample in range(30):
        events = np.sort(camera_events(sample, 2000, CAMERA, 100 + sample)[0], order="t")
        if sample % 3 == 0:
            events["y"][500] = 240  # The clock wraps around.
        Path(f"NMNIST/Test/{sample % 10}").mkdir(parents=True, exist_ok=True)
        write_nmnist(f"NMNIST/Test/{sample % 10}/{sample:05}.bin", events)
    for microseconds in (1000, 3333):
        assert_same_as_frames(tonic.datasets.NMNIST, "NMNIST/Test", CAMERA, microseconds)


def check_shd():
    import numpy as np
    import tonic

    from tests.support.data import write_heidelberg

    rng = np.random.default_rng(0)
    times = [np.sort(rng.uniform(0, 1.3, 5000)) for _ in range(20)]
    units = [rng.integers(700, size=5000) for _ in times]
    Path("SHD").mkdir()
    # The real files have float16.
    write_heidelberg("SHD/shd_test.h5", times, units, np.arange(20) % 10, "f2")
    for microseconds in (4000, 10_000, 14_000):
        assert_same_as_frames(tonic.datasets.SHD, "SHD/shd_test.h5", (700,), microseconds)


def check_differences():
    """Each row of the table in docs/data.md."""
    import numpy as np
    from tonic.transforms import ToFrame

    from tests.support.data import load, values

    events = np.zeros(4, [("t", int), ("x", int), ("p", int)])
    events["t"] = 600, 1100, 1700, 3200

    def counts(**options):
        return ToFrame((1, 1, 1), **options)(events).ravel().tolist()

    assert values(load(events, (1,), bin="1ms")).ravel().tolist() == [1, 2, 0, 1]
    assert counts(time_window=1000) == [2, 1]
    assert counts(time_window=1000, include_incomplete=True) == [2, 1, 1]
    assert counts(time_window=1000, start_time=0) == [1, 2, 0]
    assert counts(n_time_bins=2) == [3, 0]
    events["t"] = 3200, 600, 1700, 1100
    assert values(load(events, (1,), bin="1ms")).ravel().tolist() == [1, 2, 0, 1]
    assert counts(time_window=1000, start_time=0, end_time=4000) != [1, 2, 0, 1]


def check_torch():
    import numpy as np
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    from tests.support.data import load, refusal, values

    x, y = torch.randint(0, 3, (9, 5, 4)).float(), torch.arange(9) % 3
    expected, dataset = x.numpy().swapaxes(0, 1), TensorDataset(x, y)
    torch.save(x, "x.pt")
    torch.save(x.bfloat16().to_sparse(), "old.pt", _use_new_zipfile_serialization=False)
    torch.save({"test": {"x": x, "y": y.tolist()}, "note": "text"}, "dict.pt")
    torch.save((x, y), "pair.pt")
    torch.save(list(zip(x, y, strict=True)), "list.pt")
    for given, labels in [
        ("x.pt", y),
        ("old.pt", y),
        ("dict.pt:test/x", "dict.pt"),
        ("pair.pt", "pair.pt:1"),
        ("list.pt", None),
        (x.clone().requires_grad_(), y),
        (dataset, None),
        (DataLoader(dataset, batch_size=4), None),
    ]:
        found = load(given, (4,), labels=labels)
        assert np.array_equal(values(found), expected) and found.labels.tolist() == y.tolist()
    torch.save(dataset, "objects.pt")
    assert "more than tensors" in refusal("objects.pt", (4,))
    Path("cut.pt").write_bytes(Path("old.pt").read_bytes()[:-30])
    assert "cut.pt" in refusal("cut.pt", (4,))


if __name__ == "__main__":
    sys.path.extend(sys.argv[2:])
    globals()[sys.argv[1]]()
