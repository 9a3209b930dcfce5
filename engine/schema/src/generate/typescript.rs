//! Code for `@gamegrid/client`.

use super::{
    GROUPS, entries, field_names, literal,
    names::{Scope, camel, pascal},
    quoted,
};
use crate::{
    Schema,
    schema::{Body, Field, Scalar, Shape, Variant, is_positional},
};

const HEAD: &str = "\
// Written by the game's `schema` command. Do not edit it: run that again.

import { type ClientOptions, codec, TypedClient } from \"@gamegrid/client\";
";

/// What the file imports, defines or takes from the language.
const RESERVED: [&str; 8] = [
    "ClientOptions",
    "TypedClient",
    "GameClient",
    "SCHEMA",
    "Object",
    "ReadonlyMap",
    "Record",
    "Uint8Array",
];

/// The text of `schema.ts`.
pub fn typescript(schema: &Schema) -> String {
    let mut scope = Scope::new(RESERVED);
    let names = schema.definitions.iter().map(|it| scope.claim(&pascal(&it.name), "Type"));
    let file = File { names: names.collect() };
    let mut text = String::from(HEAD);
    for (definition, name) in schema.definitions.iter().zip(&file.names) {
        let (declaration, codec) = match (&definition.body, definition.body.plain_variants()) {
            (_, Some(variants)) => plain_enum(name, variants),
            (Body::Enum(variants), _) => file.union(name, variants),
            (Body::Struct(fields), _) if is_positional(fields) => file.tuple(name, fields),
            (Body::Struct(fields), _) => file.interface(name, fields),
        };
        text += &format!("\n{declaration}\nexport const {name}: codec.Codec<{name}> = {codec};\n");
    }
    text + &file.client(schema)
}

struct File {
    /// Of the definitions.
    names: Vec<String>,
}

fn plain_enum(name: &str, variants: &[Variant]) -> (String, String) {
    let lines = |line: fn(String) -> String| {
        variants.iter().map(|it| line(quoted(&it.name))).collect::<String>()
    };
    (
        format!("export type {name} ={};", lines(|it| format!("\n  | {it}"))),
        format!("codec.oneOf([\n{}])", lines(|it| format!("  {it},\n"))),
    )
}

impl File {
    fn interface(&self, name: &str, fields: &[Field]) -> (String, String) {
        if fields.is_empty() {
            let declaration = format!("export type {name} = Record<string, never>;");
            return (declaration, "codec.struct(() => ({}))".into());
        }
        let (mut members, mut codecs) = (String::new(), String::new());
        for (name, shape) in properties(fields, []) {
            members += &format!("  readonly {name}: {};\n", self.type_of(shape));
            codecs += &format!("  {name}: {},\n", self.codec_of(shape));
        }
        (
            format!("export interface {name} {{\n{members}}}"),
            format!("codec.struct(() => ({{\n{codecs}}}))"),
        )
    }

    fn tuple(&self, name: &str, fields: &[Field]) -> (String, String) {
        let list = |item: fn(&Self, &Shape) -> String| {
            fields.iter().map(|it| item(self, &it.shape)).collect::<Vec<_>>().join(", ")
        };
        (
            format!("export type {name} = readonly [{}];", list(Self::type_of)),
            format!("codec.tuple(() => [{}])", list(Self::codec_of)),
        )
    }

    fn union(&self, name: &str, variants: &[Variant]) -> (String, String) {
        let (mut cases, mut codecs) = (String::new(), String::new());
        for variant in variants {
            let tag = quoted(&variant.name);
            let (mut members, mut fields) = (String::new(), Vec::new());
            for (name, shape) in properties(&variant.fields, ["type"]) {
                members += &format!("; readonly {name}: {}", self.type_of(shape));
                fields.push(format!(" {name}: {}", self.codec_of(shape)));
            }
            let pad = if fields.is_empty() { "" } else { " " };
            cases += &format!("\n  | {{ readonly type: {tag}{members} }}");
            codecs += &format!("  [{tag}, {{{}{pad}}}],\n", fields.join(","));
        }
        (format!("export type {name} ={cases};"), format!("codec.union(() => [\n{codecs}])"))
    }

    fn client(&self, schema: &Schema) -> String {
        let mut text = format!(
            "\n/** The client sends this when it logs in, for the gateway to compare with the game's. */\n\
             const SCHEMA =\n{};\n\n\
             /** A `Client` that knows the game's types. */\n\
             export class GameClient extends TypedClient {{\n",
            literal(schema, "  ")
        );
        for (channel, group) in GROUPS {
            text += &format!("  readonly {group} = {{\n");
            let mut scope = Scope::new([]);
            for (entry, place) in entries(schema, channel) {
                let (name, codec) =
                    (scope.claim(&camel(&entry.name), ""), self.codec_of(&entry.shape));
                text += &format!("    {name}: this.{channel}({place}, {codec}),\n");
            }
            text += "  } as const;\n\n";
        }
        text + "  constructor(options: ClientOptions) {\n    super(options, SCHEMA);\n  }\n}\n"
    }

    fn type_of(&self, shape: &Shape) -> String {
        match shape {
            Shape::Scalar(Scalar::Bool) => "boolean".into(),
            Shape::Scalar(Scalar::U64 | Scalar::I64) => "bigint".into(),
            Shape::Scalar(Scalar::Text | Scalar::Id) => "string".into(),
            Shape::Scalar(Scalar::Bytes) => "Uint8Array".into(),
            Shape::Scalar(_) => "number".into(),
            Shape::Option(inner) => format!("{} | null", self.type_of(inner)),
            Shape::List(item) | Shape::Array(item, _) => match **item {
                Shape::Option(_) | Shape::List(_) | Shape::Array(..) => {
                    format!("readonly ({})[]", self.type_of(item))
                }
                _ => format!("readonly {}[]", self.type_of(item)),
            },
            Shape::Map(key, value) => {
                format!("ReadonlyMap<{}, {}>", self.type_of(key), self.type_of(value))
            }
            Shape::Named(index) => self.names[*index as usize].clone(),
        }
    }

    fn codec_of(&self, shape: &Shape) -> String {
        match shape {
            Shape::Scalar(scalar) => format!("codec.{scalar:?}").to_lowercase(),
            Shape::Option(inner) => format!("codec.option({})", self.codec_of(inner)),
            Shape::List(item) => format!("codec.list({})", self.codec_of(item)),
            Shape::Array(item, length) => format!("codec.list({}, {length})", self.codec_of(item)),
            Shape::Map(key, value) => {
                format!("codec.map({}, {})", self.codec_of(key), self.codec_of(value))
            }
            Shape::Named(index) => self.names[*index as usize].clone(),
        }
    }
}

fn properties(
    fields: &[Field],
    reserved: impl IntoIterator<Item = &'static str>,
) -> Vec<(String, &Shape)> {
    let mut scope = Scope::new(reserved);
    let names = field_names(fields).map(|name| scope.claim(&camel(&name), "Value"));
    names.zip(fields.iter().map(|field| &field.shape)).collect()
}
