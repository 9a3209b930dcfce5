//! An item as lines of text, without what users cannot depend on: docs, bodies, parameter names.

use quote::{ToTokens, quote};
use syn::{
    Attribute, Fields, FnArg, Generics, ImplItem, Item, ItemImpl, ItemTrait, Path, Signature,
    Token, TraitItem, punctuated::Punctuated,
};

use super::modules::{has, is_public};

pub fn item(item: &Item) -> Vec<String> {
    match item {
        Item::Const(it) => vec![format!("const {}", text(&it.ty))],
        Item::Static(it) => vec![format!("static {}", text(&it.ty))],
        Item::Type(it) => vec![format!("type{} = {}", bounds(&it.generics), text(&it.ty))],
        Item::Fn(it) => vec![function(&it.sig)],
        Item::Trait(it) => interface(it),
        Item::Struct(it) => {
            let mut lines =
                record(format!("struct{}", bounds(&it.generics)), &it.attrs, &it.fields, false);
            lines.extend(derives(&it.attrs));
            lines
        }
        Item::Enum(it) => {
            let names = it.variants.iter().map(|variant| variant.ident.to_string()).collect();
            let members = members(has(&it.attrs, "non_exhaustive"), names);
            let mut lines = vec![format!("enum{} {members}", bounds(&it.generics))];
            for each in &it.variants {
                lines.extend(record(
                    format!("variant {}", each.ident),
                    &each.attrs,
                    &each.fields,
                    true,
                ));
            }
            lines.extend(derives(&it.attrs));
            lines
        }
        other => unreachable!("{} defines no name", text(other)),
    }
}

pub fn implementation(block: &ItemImpl) -> Vec<String> {
    let (generics, owner) = (bounds(&block.generics), text(&block.self_ty));
    if let Some((_, name, _)) = &block.trait_ {
        let types = block.items.iter().filter_map(|item| match item {
            ImplItem::Type(it) => Some(format!(", {} = {}", it.ident, text(&it.ty))),
            _ => None,
        });
        return vec![format!(
            "impl{generics} {} for {owner}{}",
            text(name),
            types.collect::<String>()
        )];
    }
    let members = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(it) if is_public(&it.vis, &it.attrs) => Some(function(&it.sig)),
        ImplItem::Const(it) if is_public(&it.vis, &it.attrs) => {
            Some(format!("const {}: {}", it.ident, text(&it.ty)))
        }
        _ => None,
    });
    members.map(|member| format!("impl{generics} {owner} {{ {member} }}")).collect()
}

/// A struct or a variant.
fn record(
    head: String,
    attributes: &[Attribute],
    fields: &Fields,
    is_variant: bool,
) -> Vec<String> {
    let shown =
        fields.iter().enumerate().filter(|(_, it)| is_variant || is_public(&it.vis, &it.attrs));
    let shown =
        shown.map(|(index, it)| (it.ident.as_ref().map_or(index.to_string(), text), text(&it.ty)));
    let (names, types): (Vec<_>, Vec<_>) = shown.unzip();
    let can_grow = has(attributes, "non_exhaustive") || names.len() < fields.len();
    let fields = names.iter().zip(types).map(|(name, kind)| format!("{head} field {name}: {kind}"));
    let mut lines: Vec<_> = fields.collect();
    lines.push(format!("{head} {}", members(can_grow, names)));
    lines
}

fn interface(item: &ItemTrait) -> Vec<String> {
    let members = item.items.iter().map(|member| match member {
        TraitItem::Fn(it) => (it.sig.ident.to_string(), function(&it.sig), it.default.is_some()),
        TraitItem::Type(it) => {
            (it.ident.to_string(), format!("type {}: {}", it.ident, text(&it.bounds)), false)
        }
        TraitItem::Const(it) => (
            it.ident.to_string(),
            format!("const {}: {}", it.ident, text(&it.ty)),
            it.default.is_some(),
        ),
        other => (text(other), text(other), false),
    });
    let (mut required, mut lines) = (Vec::new(), Vec::new());
    for (name, line, is_provided) in members {
        required.extend((!is_provided).then_some(name));
        lines.push(line);
    }
    let (generics, parents) = (bounds(&item.generics), text(&item.supertraits));
    lines.push(format!("trait{generics}: {parents} requires {}", self::members(false, required)));
    lines
}

fn members(can_grow: bool, mut names: Vec<String>) -> String {
    names.sort();
    if can_grow { "{..}".into() } else { format!("{{{}}}", names.join(", ")) }
}

fn derives(attributes: &[Attribute]) -> Vec<String> {
    let lists = attributes.iter().filter(|attribute| attribute.path().is_ident("derive"));
    let parse = Punctuated::<Path, Token![,]>::parse_terminated;
    let names = lists.flat_map(|list| list.parse_args_with(parse).expect("a derive lists paths"));
    names.map(|name| format!("derive {}", text(&name))).collect()
}

fn function(signature: &Signature) -> String {
    let Signature { constness, asyncness, unsafety, ident, generics, inputs, output, .. } =
        signature;
    let inputs = inputs.iter().map(|input| match input {
        FnArg::Receiver(it) => text(&it.ty),
        FnArg::Typed(it) => text(&it.ty),
    });
    let (head, inputs) =
        (quote!(#constness #asyncness #unsafety fn #ident), inputs.collect::<Vec<_>>());
    let line =
        format!("{}{}({}) {}", text(&head), bounds(generics), inputs.join(", "), text(output));
    line.trim_end().into()
}

fn bounds(generics: &Generics) -> String {
    let clause = &generics.where_clause;
    text(&quote!(#generics #clause))
}

fn text(tokens: &impl ToTokens) -> String {
    let mut text = tokens.to_token_stream().to_string();
    for tight in [" ,", " ;", " :: ", " < ", "< ", " >", "& ", " (", "? "] {
        text = text.replace(tight, tight.trim());
    }
    text.replace(" : ", ": ").replace("->(", "-> (")
}
