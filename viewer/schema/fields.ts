// Shorthands for the schema. In docs/reference/json.md, a field with no description shares the row of the next one.
import { type TProperties, type TSchema, Type } from "@sinclair/typebox";

export const optional = Type.Optional.bind(Type);
export const number = (description?: string) => Type.Number({ description });
export const integer = (description?: string) => Type.Integer({ description });
export const text = (description?: string) => Type.String({ description });
export const flag = (description?: string) => Type.Boolean({ description });
export const list = <T extends TSchema>(item: T, description?: string) => Type.Array(item, { description });
export const byName = <T extends TSchema>(value: T, description?: string) =>
  Type.Record(Type.String(), value, { description });

export const oneOf = <const T extends string[]>(values: T, description?: string) =>
  Type.Enum(Object.fromEntries(values.map((value) => [value, value])) as { [K in T[number]]: K }, { description });

export const fields = <T extends TProperties>(properties: T, description?: string) =>
  Type.Object(properties, { description, additionalProperties: false });

/** An object with a section of its own. */
export const section = <T extends TProperties>(title: string, introduction: string, properties: T) =>
  Type.Object(properties, { title, introduction, additionalProperties: false });

export const described = <T extends TSchema>(schema: T, description: string): T => ({ ...schema, description });
