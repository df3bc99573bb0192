// A statement is told from a proof by its first member, so that nothing else of its format need be loaded to read a proof.

export const BUNDLE_MEMBERS = ["mediaType", "verificationMaterial", "dsseEnvelope"];

/** Statements in a folder are known by their names, as proofs are. */
export const STATEMENT_SUFFIX = ".sigstore.json";
