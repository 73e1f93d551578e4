from reticent.io.table import Column, Table


def cells(table):
    return {column.name: column.texts() for column in table.columns}


def table_of(columns):
    return Table([Column.from_texts(name, texts) for name, texts in columns.items()])
