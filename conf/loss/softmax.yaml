# Each observed item competes with its sampled negatives.
name: softmax
