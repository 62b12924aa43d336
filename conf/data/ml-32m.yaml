# MovieLens 32M from GroupLens, with titles. Downloaded unless it is in NCF_DATA_DIR/ml-32m.
defaults:
  - ml-100k
  - _self_

name: ml-32m
