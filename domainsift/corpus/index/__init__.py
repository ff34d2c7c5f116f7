"""The saved index: a pool's shards as files, and a manifest that lists them."""
