"""Letters, numbers and dates as people write them, brought to one spelling."""
