"""What the log holds of a trainer."""

from collections import defaultdict


def lessons_of(served, study, trainer, circumstance="default"):
    """Each of the trainer's lessons as whole columns, with `open` as it was logged."""
    lessons = defaultdict(lambda: defaultdict(list))
    for entry in served.logged(study, circumstance):
        if entry.lesson.trainer == trainer:
            lesson = lessons[entry.lesson.lesson]
            lesson["open"] = entry.lesson
            for field, column in entry.segment.ListFields():
                if field.is_repeated:
                    lesson[field.name] += column
    return list(lessons.values())


def presses_of(*whose):
    return [value for lesson in lessons_of(*whose) for value in lesson["press_values"]]
