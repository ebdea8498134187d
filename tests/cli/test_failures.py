import signal

import pytest

from nircli.cli.failures import explain_signal


@pytest.mark.skipif(not hasattr(signal, "SIGRTMIN"), reason="needs real-time signals")
def test_a_signal_without_a_name_is_explained_too():
    number = signal.SIGRTMIN + 1
    assert explain_signal(number).message == f"the work was killed by signal {number}"
