"""Records what a job's tokenizers and collators return, and verifies another run against it.

- `runner` (the commands) and `api` (the context managers) each run a job inside a `session`.
- In the job's processes, `activation` installs a `recorder`, which appends to the `call_log`.
- Afterwards the session reads that log into a `database`. It then writes a `record_file`, or it
  runs the `matcher` and formats the resulting `comparison` as a `summary`.
"""
