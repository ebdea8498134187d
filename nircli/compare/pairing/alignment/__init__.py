"""`--by auto` on one level: find a pairing whose cost is at or near the least, quickly.

The exact problem is NP-hard. `anchors` offers sets of pairs to start from, `spread` grows each
along the edges, and `polish` solves the neighbourhood of every remaining edit exactly.
"""
