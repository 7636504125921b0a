"""The client's side of `daicho import`: reading files, sending batches, and keeping count."""
