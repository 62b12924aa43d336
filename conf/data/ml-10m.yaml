# MovieLens 10M from GroupLens, with titles. Downloaded unless it is in NCF_DATA_DIR/ml-10m.
defaults:
  - ml-100k
  - _self_

name: ml-10m
