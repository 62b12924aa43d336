# MovieLens 1M as He et al. split it, with their test negatives. Downloaded unless it is in NCF_DATA_DIR/ml-1m.
defaults:
  - split
  - _self_

name: ml-1m
