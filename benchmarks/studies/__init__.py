"""The studies of Ye et al. (2019), which paper.py and synthetic_shift.py run."""
