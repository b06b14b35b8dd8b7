"""The random choices that manifests are put together from."""


class Choices:
    def __init__(self, random):
        self._random = random

    def happens(self, chance):
        return self._random.random() < chance

    def one(self, *choices):
        return self._random.choice(choices)

    def several(self, *choices):
        return [each for each in choices if self.happens(0.5)]

    def some(self, chance=0.5, /, **fields):
        return {name: value for name, value in fields.items() if self.happens(chance)}
