# MovieLens 1M from GroupLens, with titles. Downloaded unless it is in NCF_DATA_DIR/ml-1m-raw.
defaults:
  - ml-100k
  - _self_

name: ml-1m-raw
