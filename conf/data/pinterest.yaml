# Pinterest as He et al. split it, with their test negatives. Downloaded unless it is in NCF_DATA_DIR/pinterest.
defaults:
  - split
  - _self_

name: pinterest
