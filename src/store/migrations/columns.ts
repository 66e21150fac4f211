import type { ColumnDefinitionBuilder as Column } from "kysely";

export const serial = (column: Column): Column => column.primaryKey().autoIncrement();
export const key = (column: Column): Column => column.primaryKey().notNull();
export const required = (column: Column): Column => column.notNull();
export const unique = (column: Column): Column => column.notNull().unique();
export const zero = (column: Column): Column => column.notNull().defaultTo(0);
