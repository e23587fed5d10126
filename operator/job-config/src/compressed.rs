//! A value that is kept in memory as deflated JSON, because every job has one and it is seldom read.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress};
use serde::Serialize;
use serde::de::DeserializeOwned;
use spark_standalone_api::stored::secret::encode_json;
use spark_standalone_api::stored::{DecodeError, decode_json};

#[derive(PartialEq)]
pub struct Compressed<T> {
    deflated: Box<[u8]>,
    json_length: usize,
    value_type: PhantomData<fn() -> T>,
}

impl<T: Serialize + DeserializeOwned> Compressed<T> {
    pub fn new(value: &T) -> Self {
        let json = encode_json(value);
        // Deflate cannot fail with this output capacity.
        let mut deflated = Vec::with_capacity(2 * json.len() + 16);
        let (compressor, _) = &mut *lock_codecs();
        let _ = compressor.compress_vec(&json, &mut deflated, FlushCompress::Finish);
        compressor.reset();
        Self { deflated: deflated[..].into(), json_length: json.len(), value_type: PhantomData }
    }

    pub fn decompress(&self) -> Result<T, DecodeError> {
        let mut json = Vec::with_capacity(self.json_length);
        {
            let (_, decompressor) = &mut *lock_codecs();
            let _ = decompressor.decompress_vec(&self.deflated, &mut json, FlushDecompress::Finish);
            decompressor.reset(false);
        }
        decode_json("the compressed value", &json)
    }
}

/// Contains no value, so `decompress` fails.
impl<T> Default for Compressed<T> {
    fn default() -> Self {
        Self { deflated: Box::default(), json_length: 0, value_type: PhantomData }
    }
}

/// Omits the content, which may contain credentials.
impl<T> fmt::Debug for Compressed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compressed").field("json_length", &self.json_length).finish_non_exhaustive()
    }
}

/// The codecs are reused: each allocates one large aligned block, which glibc's allocator does not reuse once freed.
fn lock_codecs() -> MutexGuard<'static, (Compress, Decompress)> {
    static CODECS: LazyLock<Mutex<(Compress, Decompress)>> =
        LazyLock::new(|| Mutex::new((Compress::new(Compression::default(), false), Decompress::new(false))));
    CODECS.lock().unwrap_or_else(PoisonError::into_inner)
}
