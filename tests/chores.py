"""Work for worker processes, in a module that is quick to import."""

import os


def squares(numbers):
    return [os._exit(1) if number == 7 else number**2 for number in numbers]
