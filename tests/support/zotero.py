"""A stand-in for Zotero's data folder, with the tables and columns that are read."""

import json
import sqlite3

from support import write_files

_TABLES = """
libraries(libraryID, type); itemTypes(itemTypeID, typeName); items(itemID, itemTypeID, libraryID, key);
fields(fieldID, fieldName); itemData(itemID, fieldID, valueID); itemDataValues(valueID, value);
creatorTypes(creatorTypeID, creatorType); creators(creatorID, firstName, lastName);
itemCreators(itemID, creatorID, creatorTypeID, orderIndex); tags(tagID, name); itemTags(itemID, tagID);
itemNotes(itemID, parentItemID, note); itemAttachments(itemID, parentItemID, contentType, path);
itemAnnotations(itemID, parentItemID, text, comment, sortIndex, position, isExternal); deletedItems(itemID);
collections(collectionID, collectionName, parentCollectionID); collectionItems(collectionID, itemID);
baseFieldMappings(itemTypeID, baseFieldID, fieldID); itemTypeCreatorTypes(itemTypeID, creatorTypeID, primaryField)
"""


class Zotero:
    """It holds the database locked, as the running program does."""

    def __init__(self, folder, journal="delete"):
        folder.mkdir()
        self.folder, self._count = folder, 0
        self.database = sqlite3.connect(folder / "zotero.sqlite", isolation_level=None)
        self.database.executescript(
            f"PRAGMA locking_mode=exclusive; PRAGMA journal_mode={journal}; PRAGMA synchronous=0"
        )
        self.database.executescript("".join(f"CREATE TABLE {table};" for table in _TABLES.split(";")))

    def insert(self, table, *values):
        self.database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})", values)

    def _new(self, table, *values):
        self._count += 1
        self.insert(table, self._count, *values)
        return self._count

    def _item(self, kind):
        return self._new("items", self._new("itemTypes", kind), 1, f"K{self._count + 1:07}")

    def item(self, title, kind="journalArticle", author="Lovelace", collections=(), tags=(), **fields):
        item = self._item(kind)
        self.set(item, **{"title": title, "date": "2021-04-00 04/2021", **fields})
        self.insert("itemCreators", item, self._new("creators", "Ada", author), self._new("creatorTypes", "author"), 0)
        for collection in collections:
            self.insert("collectionItems", collection, item)
        for tag in tags:
            self.insert("itemTags", item, self._new("tags", tag))
        return item

    def set(self, item, **fields):
        for name, value in fields.items():
            old = (
                "DELETE FROM itemData WHERE itemID = ? AND fieldID IN (SELECT fieldID FROM fields WHERE fieldName = ?)"
            )
            self.database.execute(old, (item, name))
            self.insert("itemData", item, self._new("fields", name), self._new("itemDataValues", value))

    def collection(self, name, parent=None):
        return self._new("collections", name, parent)

    def note(self, parent, html):
        self.insert("itemNotes", self._item("note"), parent, html)

    def pdf(self, parent, data):
        item = self._item("attachment")
        self.insert("itemAttachments", item, parent, "application/pdf", "storage:paper.pdf")
        write_files(self.folder, {f"storage/K{item:07}/paper.pdf": data} if data else {})
        return item

    def highlight(self, pdf, page, text, comment=None, **position):
        item = self._item("annotation")
        self.insert(
            "itemAnnotations", item, pdf, text, comment, item, json.dumps({"pageIndex": page - 1, **position}), 0
        )
        return item
