package sluice.worker.services;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;

/** What the encoder and the decoder of blocks share: see "Schemas and blocks" in docs/internals/worker-protocol.md. */
final class Blocks {
  static final String DECIMAL = "\0decimal";
  static final String BYTES = "\0bytes";
  static final String DATE = "\0date";
  static final String TIME = "\0time";
  static final String TIMESTAMP = "\0timestamp";

  /** Bytes of length 0, which only their identity tells from an empty array. */
  static final Object[] NO_BYTES = {};

  /** The engine has limits of its own. */
  static final JsonFactory JSON = new JsonFactoryBuilder()
      .streamReadConstraints(StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE)
          .maxNameLength(Integer.MAX_VALUE).maxNestingDepth(Integer.MAX_VALUE).build())
      .disable(JsonFactory.Feature.FAIL_ON_SYMBOL_HASH_OVERFLOW).disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
      .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS).enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
      .disable(JsonWriteFeature.WRITE_NAN_AS_STRINGS).rootValueSeparator((String) null).build();

  private Blocks() {}
}
