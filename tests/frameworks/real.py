"""Runs models in the real frameworks. It needs their environment, and nothing of the product.

python real.py FRAMEWORK JOBS.json      each job is [model, input.npy, output.npy]
python real.py FRAMEWORK MODEL INPUT    one model, as fast as that framework goes
"""

import contextlib
import io
import json
import logging
import signal
import sys
import warnings
from pathlib import Path

# This package installs code from an outside host when it is imported.
sys.modules["samna"] = None

import nir  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402


def imported(like, graph, samples=1):
    if like == "snntorch":
        from snntorch.import_nir import import_from_nir

        return import_from_nir(graph)
    if like == "norse":
        from norse.torch import from_nir

        return from_nir(graph)
    if like == "sinabs":
        from sinabs import from_nir

        return from_nir(graph, batch_size=samples)
    if like == "spikingjelly":
        from spikingjelly.activation_based.nir_exchange import import_from_nir

        return import_from_nir(graph)
    if like == "spyx":
        from flax import nnx
        from spyx.nir import _build_model

        return _build_model(graph, 1, nnx.Rngs(0))
    from rockpool.nn.modules.torch.nir import from_nir

    return from_nir(graph)


def stepped(net, x):
    state, outputs = None, []
    for frame in x:
        out, state = net(frame.float(), state)
        outputs.append((out[0] if isinstance(out, tuple) else out).clone())
    return torch.stack(outputs)


def in_spyx(model, x):
    """Images go in and come out with their channels last."""
    from spyx.nir import from_nir

    x = x.float().numpy()
    _, out = from_nir(nir.read(model), np.moveaxis(x, 2, -1) if x.ndim == 5 else x)
    out = np.moveaxis(np.array(out), -1, 2) if out.ndim == 5 else np.array(out)
    return torch.tensor(out).flatten(2)


def sample_by_sample(like, model, x):
    """The way of calling that every importer gets right: one step of one sample."""
    if like == "spyx":
        return in_spyx(model, x)
    lead = {"sinabs": (1,), "rockpool": (1, 1), "spikingjelly": (1,)}.get(like, ())
    outputs = []
    for sample in x.unbind(1):
        out = stepped(imported(like, nir.read(model)), sample.reshape(len(x), *lead, *x.shape[2:]))
        outputs.append(out.reshape(len(x), -1))
    return torch.stack(outputs, 1)


def in_batches(like, model, x):
    """The quickest way of calling that gives the right answer."""
    graph = nir.read(model)
    kinds = {type(node).__name__ for node in graph.nodes.values()}
    if like == "rockpool" or ("Flatten" in kinds and like != "sinabs"):
        return sample_by_sample(like, model, x)
    outputs = []
    for batch in x.split(32 if "Conv2d" in kinds else 1024, 1):
        net = imported(like, graph, batch.shape[1])
        if like == "sinabs":
            out, _ = net(batch.transpose(0, 1).flatten(0, 1).float())
            outputs.append(out.unflatten(0, (-1, len(x))).transpose(0, 1))
        else:
            outputs.append(stepped(net, batch))
    return torch.cat(outputs, 1)


def hang(*_):
    raise TimeoutError("it hangs")


def main(like, *paths):
    if len(paths) == 2:
        print(in_batches(like, paths[0], torch.from_numpy(np.load(paths[1]))).sum())
        return
    failures = {}
    with contextlib.suppress(Exception):
        imported(like, None)  # so that the import is not taken for a hang
    # CPU time, so that a busy machine is not taken for a hang.
    signal.signal(signal.SIGVTALRM, hang)
    for model, given, output in json.loads(Path(paths[0]).read_text()):
        x = torch.from_numpy(np.load(given))
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                signal.setitimer(signal.ITIMER_VIRTUAL, 10 if like == "spyx" else 3)
                imported(like, nir.read(model))
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                np.save(output, sample_by_sample(like, model, x).numpy())
        except Exception as error:
            failures[output] = f"{type(error).__name__}: {error}"
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    Path(paths[0]).write_text(json.dumps(failures))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable()
    with torch.no_grad():
        main(*sys.argv[1:])
