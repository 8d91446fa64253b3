"""From the record to the verdict: trials, measurements, bars and the summary."""
