// A statement is told from a proof by its first member, so that nothing else of its format need be loaded to read a proof.

export const BUNDLE_MEMBERS = ["mediaType", "verificationMaterial", "dsseEnvelope"];

export const STATEMENT_SUFFIX = ".sigstore.json";
