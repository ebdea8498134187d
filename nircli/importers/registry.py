"""The list of habits."""

from nircli.frameworks.framework import Framework
from nircli.importers.habit import Habit
from nircli.importers.habits import (
    bias_arrays,
    byte_order,
    channels_last,
    dense_weights,
    depth_first,
    dilation,
    field_tests,
    flatten_batch,
    float_weights,
    fused_loops,
    li_threshold,
    loop_bias,
    name_order,
    names,
    nir_read,
    old_nir,
    one_chain,
    other_types,
    own_loops,
    pool_padding,
    pool_sizes,
    recurrent_layers,
    same_pools,
)

# Habits read a graph in this order, and repairs with the same needs run in it.
HABITS = (
    fused_loops.HABIT,
    recurrent_layers.HABIT,
    one_chain.HABIT,
    other_types.HABIT,
    li_threshold.HABIT,
    pool_padding.HABIT,
    same_pools.HABIT,
    dilation.HABIT,
    nir_read.HABIT,
    channels_last.HABIT,
    pool_sizes.HABIT,
    bias_arrays.HABIT,
    dense_weights.HABIT,
    float_weights.HABIT,
    byte_order.HABIT,
    field_tests.HABIT,
    flatten_batch.HABIT,
    loop_bias.HABIT,
    own_loops.HABIT,
    name_order.HABIT,
    names.HABIT,
    depth_first.HABIT,
    old_nir.HABIT,
)


def habits_of(framework: Framework) -> list[Habit]:
    return [habit for habit in HABITS if habit.applies(framework)]
