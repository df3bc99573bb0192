// A statement is told from a proof by its first member, so that nothing else of its format need be loaded to read a proof.

export const BUNDLE_MEMBERS = ["mediaType", "verificationMaterial", "dsseEnvelope"];

export const STATEMENT_SUFFIX = ".sigstore.json";

/** An explanation of a lost run belongs beside the proofs, so no command counts it as passed over. */
export const EXPLANATION_NAME = /(^|[/\\])explanation-\w*-[0-9a-f]{12}\.sigstore\.json$/;
