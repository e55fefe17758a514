// Renshu from C99, and from any language that can call C. docs/c-api.md is the manual. These rules hold everywhere:
//
// Errors.     A function that can fail returns a status: NULL on success, and otherwise yours to free. A NULL where
//             none is allowed, an unknown constant and an index out of range are errors. Nothing is thrown.
// Results     go to the last arguments. After a failure they are NULL or 0, and there is nothing else to free.
// Ownership.  What you pass is only read, and only during the call. A result is either "yours", to be given to the
//             `free` of its type, which accepts NULL; or "borrowed", and valid for as long as the handle it came from.
// Threads.    A handle never changes, so any number of threads may use it at once, until one frees it. Every function
//             may be called from any thread at any time, unless it says otherwise.
// Texts       are UTF-8 and end with a 0.
// Options     are NULL, or an array of names and values that ends with NULL: {"batch-size", "64", NULL}. They are flags
//             of the `renshu` program without their dashes. A switch takes "true" or "false". An unknown name is an
//             error.
// Growth.     Later versions add functions, options and constants, and change none. Expect constants that you do not
//             know.

#ifndef RENSHU_C_API_H
#define RENSHU_C_API_H

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C
#include <stddef.h>
#include <stdint.h>

/// Marks a function as exported from librenshu.
#define RENSHU_C_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

// Statuses

/// What went wrong. NULL means that nothing did.
typedef struct renshu_status renshu_status;

/// A kind of error. Those up to 4 are also the exit statuses of the `renshu` program.
typedef int32_t renshu_code;
enum {
  RENSHU_OK = 0,                   ///< The code of NULL.
  RENSHU_ERROR_OTHER = 1,          ///< None of those below.
  RENSHU_ERROR_ARGUMENT = 2,       ///< The call cannot work: a bad option, name, dtype or shape.
  RENSHU_ERROR_INPUT = 3,          ///< A file is missing, damaged, or needs what Renshu lacks.
  RENSHU_ERROR_OUT_OF_MEMORY = 4,  ///< Memory ran out. All handles can still be used.
  RENSHU_ERROR_OUTPUT = 5,         ///< A file or folder could not be written.
  RENSHU_ERROR_INTERRUPTED = 6,    ///< A training was stopped, and can be resumed.
  RENSHU_ERROR_NON_FINITE = 7      ///< A training diverged.
};

/// The kind of a status, which may be NULL.
RENSHU_C_API renshu_code renshu_status_code(const renshu_status* status);
/// What happened and what to do, borrowed. For NULL it is "".
RENSHU_C_API const char* renshu_status_message(const renshu_status* status);
/// Frees a status.
RENSHU_C_API void renshu_status_free(renshu_status* status);

// Tensors

/// An array of numbers, in row-major order without gaps.
typedef struct renshu_tensor renshu_tensor;

/// The type of a tensor's elements.
typedef int32_t renshu_dtype;
enum {
  RENSHU_DTYPE_UNKNOWN = 0,  ///< Of a value whose graph does not say.
  RENSHU_DTYPE_BOOL = 1,     ///< One byte, 0 or 1. Any other is read as 1.
  RENSHU_DTYPE_U8 = 2,       ///< uint8_t
  RENSHU_DTYPE_I32 = 3,      ///< int32_t
  RENSHU_DTYPE_I64 = 4,      ///< int64_t
  RENSHU_DTYPE_F16 = 5,      ///< IEEE half precision, in two bytes.
  RENSHU_DTYPE_BF16 = 6,     ///< The upper two bytes of a float.
  RENSHU_DTYPE_F32 = 7,      ///< float
  RENSHU_DTYPE_F64 = 8       ///< double
};

/// Makes a tensor of up to 8 axes, yours, from a copy of `data`. That must have exactly the `bytes` that the shape
/// needs. `shape` may be NULL if `rank` is 0, and `data` if `bytes` is.
RENSHU_C_API renshu_status* renshu_tensor_create(renshu_dtype dtype, const int64_t* shape, size_t rank,
                                                 const void* data, size_t bytes, renshu_tensor** tensor);
/// Frees a tensor.
RENSHU_C_API void renshu_tensor_free(renshu_tensor* tensor);
/// The type of its elements.
RENSHU_C_API renshu_status* renshu_tensor_dtype(const renshu_tensor* tensor, renshu_dtype* dtype);
/// The size of each axis, borrowed, and their number.
RENSHU_C_API renshu_status* renshu_tensor_shape(const renshu_tensor* tensor, const int64_t** shape, size_t* rank);
/// Its elements in host memory, borrowed, and their size in all.
RENSHU_C_API renshu_status* renshu_tensor_data(const renshu_tensor* tensor, const void** data, size_t* bytes);

// Sessions

/// An ONNX model or a frozen TensorFlow graph, ready to run.
typedef struct renshu_session renshu_session;
/// What a graph says of one of its inputs or outputs.
typedef struct renshu_value renshu_value;

/// Loads a graph as a session, yours. The options are "device", and any number of "output", "start" and "constant".
RENSHU_C_API renshu_status* renshu_session_open(const char* file, const char* const* options, renshu_session** session);
/// Frees a session. The tensors that it has made live on.
RENSHU_C_API void renshu_session_free(renshu_session* session);

/// Runs the graph on `input_count` tensors, and fills `outputs` with `output_count` tensors, yours. If `input_names`
/// is NULL, the inputs are in the graph's order. If `output_names` is NULL, the outputs are all of the graph's own;
/// otherwise any of its values can be named.
RENSHU_C_API renshu_status* renshu_session_run(const renshu_session* session, const char* const* input_names,
                                               renshu_tensor* const* inputs, size_t input_count,
                                               const char* const* output_names, renshu_tensor** outputs,
                                               size_t output_count);

/// How many inputs it needs.
RENSHU_C_API renshu_status* renshu_session_input_count(const renshu_session* session, size_t* count);
/// One of its inputs, borrowed.
RENSHU_C_API renshu_status* renshu_session_input(const renshu_session* session, size_t index,
                                                 const renshu_value** value);
/// How many outputs it has.
RENSHU_C_API renshu_status* renshu_session_output_count(const renshu_session* session, size_t* count);
/// One of its outputs, borrowed.
RENSHU_C_API renshu_status* renshu_session_output(const renshu_session* session, size_t index,
                                                  const renshu_value** value);
/// How many texts the file's writer has added.
RENSHU_C_API renshu_status* renshu_session_metadata_count(const renshu_session* session, size_t* count);
/// One of those, in the order of their keys. Both parts are borrowed.
RENSHU_C_API renshu_status* renshu_session_metadata(const renshu_session* session, size_t index, const char** key,
                                                    const char** text);

/// The name by which a value is fed or fetched, borrowed.
RENSHU_C_API renshu_status* renshu_value_name(const renshu_value* value, const char** name);
/// The type of its elements, which may be RENSHU_DTYPE_UNKNOWN.
RENSHU_C_API renshu_status* renshu_value_dtype(const renshu_value* value, renshu_dtype* dtype);
/// The size of each axis, with -1 for a free one, borrowed; and their number. If the graph does not tell even that,
/// `*shape` is NULL.
RENSHU_C_API renshu_status* renshu_value_shape(const renshu_value* value, const int64_t** shape, size_t* rank);
/// The name of a free axis, such as "batch", or else "". It is borrowed.
RENSHU_C_API renshu_status* renshu_value_axis_name(const renshu_value* value, size_t axis, const char** name);

// Saved models

/// A trained model, with all that leads from a raw input to a named answer.
typedef struct renshu_model renshu_model;
/// A model's answers, one for each input and in their order.
typedef struct renshu_predictions renshu_predictions;

/// Opens a run's folder, a saved model or a Hub id as a model, yours. The options are "device", and those that
/// `renshu predict` has for the model's task.
RENSHU_C_API renshu_status* renshu_model_open(const char* name, const char* const* options, renshu_model** model);
/// Frees a model. Its predictions live on.
RENSHU_C_API void renshu_model_free(renshu_model* model);
/// "image-classification", "segmentation" or "text-classification", borrowed.
RENSHU_C_API renshu_status* renshu_model_task(const renshu_model* model, const char** task);
/// How many classes it has. A regression has none.
RENSHU_C_API renshu_status* renshu_model_label_count(const renshu_model* model, size_t* count);
/// The name of a class, borrowed.
RENSHU_C_API renshu_status* renshu_model_label(const renshu_model* model, size_t index, const char** label);

/// The predictions, yours, for an image file, for the images of an IDX or .npy file, or for the rows of a table of
/// texts.
RENSHU_C_API renshu_status* renshu_model_predict_file(const renshu_model* model, const char* file,
                                                      renshu_predictions** predictions);
/// The prediction, yours, for an image of any size: a u8 tensor [height, width, 3] of red, green and blue, or a grey
/// one [height, width, 1].
RENSHU_C_API renshu_status* renshu_model_predict_pixels(const renshu_model* model, const renshu_tensor* pixels,
                                                        renshu_predictions** predictions);
/// The predictions, yours, for `count` texts. `pairs` is NULL, or has the second text of each.
RENSHU_C_API renshu_status* renshu_model_predict_texts(const renshu_model* model, const char* const* texts,
                                                       const char* const* pairs, size_t count,
                                                       renshu_predictions** predictions);

/// Frees predictions.
RENSHU_C_API void renshu_predictions_free(renshu_predictions* predictions);
/// How many there are.
RENSHU_C_API renshu_status* renshu_predictions_count(const renshu_predictions* predictions, size_t* count);
/// A classifier's likeliest class, borrowed, and its probability.
RENSHU_C_API renshu_status* renshu_predictions_label(const renshu_predictions* predictions, size_t index,
                                                     const char** label, float* probability);
/// A classifier's probability of each class, borrowed, and their number.
RENSHU_C_API renshu_status* renshu_predictions_probabilities(const renshu_predictions* predictions, size_t index,
                                                             const float** probabilities, size_t* count);
/// A regression's answer.
RENSHU_C_API renshu_status* renshu_predictions_score(const renshu_predictions* predictions, size_t index, float* score);
/// A segmentation's class of each pixel, as a u8 tensor [height, width], borrowed.
RENSHU_C_API renshu_status* renshu_predictions_mask(const renshu_predictions* predictions, size_t index,
                                                    const renshu_tensor** mask);

// Training

/// Numbers by name.
typedef struct renshu_metrics renshu_metrics;

/// Called after each update, on the thread that trains. `metrics` is borrowed until it returns, and has "iteration",
/// "epoch", "elapsed_time", "progress" from 0 to 1, "main/loss", and after an evaluation "validation/main/loss" and the
/// like. Return 0 to go on. Anything else saves a snapshot, and ends the training with RENSHU_ERROR_INTERRUPTED.
typedef int (*renshu_progress_callback)(const renshu_metrics* metrics, void* user_data);

/// Does what `renshu train TASK` does, and prints nothing. The options are "device" and the settings of that command,
/// "config" and "resume" among them. `progress` may be NULL. Unless `evaluation` is NULL, it gets the saved model's
/// scores and "samples", yours. Random numbers belong to the process, so only one training may run at a time.
RENSHU_C_API renshu_status* renshu_train(const char* task, const char* const* options,
                                         renshu_progress_callback progress, void* user_data,
                                         renshu_metrics** evaluation);

/// Frees metrics.
RENSHU_C_API void renshu_metrics_free(renshu_metrics* metrics);
/// The number of that name, or NaN if there is none.
RENSHU_C_API renshu_status* renshu_metrics_find(const renshu_metrics* metrics, const char* name, double* value);
/// How many numbers there are.
RENSHU_C_API renshu_status* renshu_metrics_count(const renshu_metrics* metrics, size_t* count);
/// One of them, in the order of their names. The name is borrowed.
RENSHU_C_API renshu_status* renshu_metrics_entry(const renshu_metrics* metrics, size_t index, const char** name,
                                                 double* value);

// The process

/// The version of the library in use, such as "1.2.0". The text lasts for ever.
RENSHU_C_API const char* renshu_version(void);

/// How many devices can compute on this machine.
RENSHU_C_API renshu_status* renshu_device_count(size_t* count);
/// The name of one, fastest first, as the option "device" takes it. The text lasts for ever.
RENSHU_C_API renshu_status* renshu_device_name(size_t index, const char** name);
/// What `renshu devices` prints: each card's name, capability and free memory, or why there is none. The text lasts
/// until this thread calls it again, or ends.
RENSHU_C_API renshu_status* renshu_describe_devices(const char** text);
/// Limits the memory that is used on a device, such as "cpu". With 0 the limit is again what is free.
RENSHU_C_API renshu_status* renshu_set_memory_limit(int64_t bytes, const char* device);

/// The number of threads that each computation uses.
RENSHU_C_API renshu_status* renshu_thread_count(int32_t* count);
/// Sets that, up to 1,024. With 0 it is again the number of cores that the process may use.
RENSHU_C_API renshu_status* renshu_set_thread_count(int32_t count);

/// How much a message matters.
typedef int32_t renshu_log_level;
enum {
  RENSHU_LOG_DEBUG = 10,  ///< Details.
  RENSHU_LOG_INFO = 20,   ///< What is being done.
  RENSHU_LOG_WARN = 30,   ///< What may be a mistake.
  RENSHU_LOG_ERROR = 40   ///< What failed.
};

/// Gets one message at a time, on any thread. Its texts are borrowed until it returns.
typedef void (*renshu_log_sink)(renshu_log_level level, const char* component, const char* message, void* user_data);

/// Chooses what is logged, as in "info" or "warn,memory=debug". At first that is RENSHU_LOG, or else "warn".
RENSHU_C_API renshu_status* renshu_set_log_filter(const char* filter);
/// Sends the log to `sink` in place of stderr; NULL undoes that. `user_data` is kept until the next call of this
/// function returns, after which the earlier sink is not called again.
RENSHU_C_API renshu_status* renshu_set_log_sink(renshu_log_sink sink, void* user_data);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*,readability-identifier-naming)

#endif
