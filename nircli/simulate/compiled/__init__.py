"""The compiled back end, whose work is in proportion to the spikes. It needs the extra `fast`.

A kernel is a Python function that writes machine code for one layer's sizes and kind of neuron:
see `code.py`. `loading.py` compiles and caches kernels, and `plan.py` chooses them for a model.
"""
