"""Running a circuit.

Signals are arrays of steps × a node's shape × samples. With samples last, a convolution copies long
runs, and a neuron's step works on one contiguous block. Single spikes stay booleans.
"""
