"""What the model still knows of a conversation."""


def remembered(model, *candidates):
    return [word for word in candidates if f'{word}"' in model.requests[-1].text]
