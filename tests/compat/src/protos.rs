//! The public protos, which may only grow.

use std::{collections::BTreeSet, path::Path};

use prost::Message;
use prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorSet};

pub const FILES: [&str; 2] = ["gamegrid/admin/v1/admin.proto", "gamegrid/client/v1/client.proto"];

/// The descriptor of the protos under `root`, without comments.
pub fn record(root: &Path) -> Vec<u8> {
    let mut descriptor = protox::compile(FILES, [root]).expect("the protos compile");
    descriptor.file.iter_mut().for_each(|file| file.source_code_info = None);
    descriptor.encode_to_vec()
}

pub fn check(recorded: &[u8], root: &Path) {
    crate::assert_kept("protos", &promises(recorded), &promises(&record(root)));
}

fn promises(descriptor: &[u8]) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for file in FileDescriptorSet::decode(descriptor).expect("it is a descriptor").file {
        let package = file.package();
        lines.insert(format!("{} is {} in {}", file.name(), package, file.syntax()));
        add_types(package, &file.message_type, &file.enum_type, &mut lines);
        for service in &file.service {
            for rpc in &service.method {
                let stream = |streams| if streams { "stream " } else { "" };
                let input = format!("{}{}", stream(rpc.client_streaming()), rpc.input_type());
                let output = format!("{}{}", stream(rpc.server_streaming()), rpc.output_type());
                lines.insert(format!(
                    "{package}.{}.{}({input}) {output}",
                    service.name(),
                    rpc.name()
                ));
            }
        }
    }
    lines
}

fn add_types(
    scope: &str,
    messages: &[DescriptorProto],
    enums: &[EnumDescriptorProto],
    lines: &mut BTreeSet<String>,
) {
    for message in messages {
        let name = format!("{scope}.{}", message.name());
        for field in &message.field {
            // An `optional` field has a oneof of its own.
            let oneof = field.oneof_index.map(|index| message.oneof_decl[index as usize].name());
            let (label, kind, packed) = (field.label(), field.r#type(), field.options.as_ref());
            lines.insert(format!(
                "{name}.{} = {}: {label:?} {kind:?}{}, oneof {oneof:?}, packed {:?}, JSON {}",
                field.name(),
                field.number(),
                field.type_name(),
                packed.and_then(|options| options.packed),
                field.json_name()
            ));
        }
        add_types(&name, &message.nested_type, &message.enum_type, lines);
        lines.insert(name);
    }
    for each in enums {
        let values = each.value.iter();
        lines.extend(
            values.map(|it| format!("{scope}.{}.{} = {}", each.name(), it.name(), it.number())),
        );
    }
}
