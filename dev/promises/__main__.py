from dev.promises import interface, records, stored

records.add_new()
interface.add_new()
stored.add_new()
