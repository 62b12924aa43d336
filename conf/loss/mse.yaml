name: mse
negative_weight: 1.0  # of a sampled negative; an observed row weighs 1
