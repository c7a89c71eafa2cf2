"""Reports which patches a job needed: `run --report` and SHIM_REPORT."""
