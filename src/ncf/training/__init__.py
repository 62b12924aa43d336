"""The loop, the sampler and the stopping rule, above engines that only apply batches."""
