"""`--by auto` on one level: the pairing of least cost, as nearly as can be found quickly.

The exact problem is NP-hard. `anchors` offers sets of pairs to start from, `spread` grows each
along the edges, and `polish` solves the neighbourhood of every remaining edit exactly.
"""
