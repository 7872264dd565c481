"""What a text holds beside its prose: tags, placeholders, entities, URLs and e-mail addresses."""
