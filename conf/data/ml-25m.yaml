# MovieLens 25M from GroupLens, with titles. Downloaded unless it is in NCF_DATA_DIR/ml-25m.
defaults:
  - ml-100k
  - _self_

name: ml-25m
