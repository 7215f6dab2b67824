"""Seeded random choices that remember which traits of an export they drew."""

import random


class Dice(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.traits = []

    def chance(self, share):
        return self.random() < share

    def weighted(self, weights):
        """Draw a key of `weights`, in proportion to its value."""
        return self.choices(list(weights), list(weights.values()))[0]

    def has(self, trait, share):
        """Draw whether the export has a trait, and record it if so."""
        present = self.chance(share)
        if present:
            self.traits.append(trait)
        return present

    def pick(self, trait, weights):
        """Draw one form of a trait and record it. The form None means that it is absent."""
        form = self.weighted(weights)
        if form is not None:
            self.traits.append(f"{trait}: {form}")
        return form
