"""What schemas don't say of operators: the dtype and the memory order of their results."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


COMPARISONS = _names("eq ne lt le gt ge")

# The dtype of an operator in none of these sets is that of its first tensor.
GIVE_BOOLS = COMPARISONS | _names("""
    greater greater_equal less less_equal not_equal isnan isinf isfinite isposinf isneginf isreal isclose isin signbit
    logical_not logical_and logical_or logical_xor
""")
GIVE_INDICES = _names("""
    argmax argmin _argmax _argmin argsort argwhere nonzero nonzero_numpy bucketize searchsorted multinomial
    count_nonzero int_repr one_hot matrix_rank linalg_matrix_rank _shape_as_tensor tril_indices triu_indices indices
    _indices bincount
""")
# No real model gives these a first argument of integers.
NEED_FLOATS = _names("""
    _convolution convolution conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d linear
    batch_norm layer_norm instance_norm group_norm softmax log_softmax gelu elu selu celu silu hardswish hardsigmoid
    softplus leaky_relu prelu mean var std norm linalg_norm cosine_similarity cdist lstm gru rnn_tanh rnn_relu
    lstm_cell gru_cell quantized_lstm quantized_gru grid_sampler rand_like randn_like upsample_linear1d
    upsample_trilinear3d inverse svd _native_multi_head_attention _transformer_encoder_layer_fwd
    scaled_dot_product_attention
""")
GIVE_FLOATS = NEED_FLOATS | _names("""
    sigmoid tanh exp expm1 log log2 log10 log1p sqrt rsqrt reciprocal sin cos tan atan atan2 erf frobenius_norm
    logsumexp true_divide dequantize embedding_bag _weight_norm
""")
# In every release, the result has the dtype of the first argument.
KEEP_DTYPE = _names("""
    view reshape flatten squeeze unsqueeze t transpose permute contiguous clone detach expand repeat slice select
    narrow chunk split unbind index_select flip pad constant_pad_nd reflection_pad1d reflection_pad2d relu relu_
    dropout neg max_pool1d max_pool2d avg_pool1d avg_pool2d upsample_nearest2d upsample_bilinear2d
""")
GIVE_VALUES_AND_INDICES = _names("""
    max min sort topk kthvalue median mode cummax cummin max_pool1d_with_indices max_pool2d_with_indices
    max_pool3d_with_indices adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d
""")
MAKE_COMPLEX = _names("complex polar view_as_complex stft linalg_eig linalg_eigvals")
MAKE_REAL = _names("abs absolute prim::abs angle real imag view_as_real istft fft_irfft fft_irfft2 fft_irfftn")
# A float among their operands makes the result a float.
PROMOTE = _names("add sub rsub mul div")
# These need operands of one dtype.
MULTIPLY = _names("matmul mm bmm mv dot addmm baddbmm addmv")
# The dtype may be that of any operand, or of a number, depending on the release.
MIX = _names("cat stack pow fmod remainder clamp clamp_min clamp_max floor_divide maximum minimum lerp einsum")
ACCUMULATE = _names("sum cumsum prod cumprod trace")
# Without `dtype=`, these take it from their numbers. Every other constructor gives floats.
FROM_NUMBERS = _names("tensor as_tensor scalar_tensor prim::NumToTensor full arange randint randperm")

# Without a `dim`, these give a tensor with no dimensions.
REDUCE = _names("sum prod mean max min median norm var std dot trace dist det")

PERMUTE = _names("""
    t t_ transpose transpose_ permute movedim moveaxis swapaxes swapdims numpy_T mT mH matrix_H adjoint rot90 expand
    expand_as broadcast_tensors meshgrid unfold as_strided diagonal einsum stft svd qr symeig eig inverse cholesky
    solve lstsq nonzero
""")
# The strides of their operands don't reach the result.
LAY_OUT_AFRESH = _names("""
    contiguous linear matmul mm bmm mv dot baddbmm embedding embedding_bag index_select gather masked_select softmax
    log_softmax layer_norm sum prod mean norm var std argmax argmin topk repeat stack lstm gru lstm_cell gru_cell
    conv1d conv_transpose1d any all new_zeros new_ones new_full new_empty
""")
# These raise, or give something else, for other strides.
NEED_STRIDES = _names("view view_as as_strided as_strided_ stride is_contiguous view_as_complex resize_ set_")
RECUR = _names("lstm gru rnn_tanh rnn_relu quantized_lstm quantized_gru")
# These keep a channels_last order, and no other.
CONVOLVE = _names("_convolution convolution conv2d conv3d conv_transpose2d conv_transpose3d")

# What a result can hold. An operator in none of these sets may give negative numbers, ties and exact numbers.
# These mix each element of the result from many, with weights.
WEIGH = (
    MULTIPLY
    | CONVOLVE
    | RECUR
    | _names("""
    linear bilinear conv1d conv_transpose1d einsum lstm_cell gru_cell _native_multi_head_attention
    _transformer_encoder_layer_fwd scaled_dot_product_attention
""")
)
SUM = _names("add sub rsub")
# These give some of the first operand's elements, each once.
SELECT = _names("""
    view view_as reshape reshape_as flatten unflatten squeeze unsqueeze t transpose permute contiguous clone detach
    slice select narrow chunk split split_with_sizes unbind flip roll pixel_shuffle dropout feature_dropout cpu
    requires_grad max min amax amin sort topk median prim::data __getitem__
""")
# These share the first operand's memory, so that a write to the result reaches it.
VIEW = _names("""
    view view_as reshape flatten squeeze unsqueeze t transpose permute detach slice select narrow chunk split unbind
    expand diagonal prim::data
""")
# Elements that differ give results that differ. Some repeat a pixel or a row, but never a channel or a class.
KEEP_APART = SELECT | _names("""
    neg abs exp log sqrt rsqrt softmax log_softmax leaky_relu prelu gelu silu softplus batch_norm layer_norm
    instance_norm group_norm sum mean cumsum logsumexp norm linalg_norm avg_pool1d avg_pool2d avg_pool3d
    adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d max_pool1d max_pool2d max_pool3d upsample_linear1d
    upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d upsample_nearest1d upsample_nearest2d upsample_nearest3d
    __interpolate reflection_pad1d reflection_pad2d embedding index index_select gather
""")
NEVER_NEGATIVE = _names("""
    relu relu6 abs prim::abs exp sigmoid hardsigmoid softmax softplus sqrt rsqrt square norm linalg_norm var std cdist
    pairwise_distance size dim len numel prim::shape zeros ones zeros_like ones_like new_zeros new_ones eye rand
    rand_like randperm hann_window prim::dtype prim::layout
""")
KEEP_SIGN = (SELECT - {"max", "min"}) | _names("""
    to type_as expand expand_as repeat index index_select gather embedding cat stack sum mean cumsum floor ceil round
    trunc tanh int float Int Float item prim::NumToTensor tensor max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d
    avg_pool3d adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d upsample_nearest2d upsample_bilinear2d
""")
SIGNED_BY_OPERANDS = _names("""
    add mul div floordiv floor_divide true_divide remainder fmod pow max min prim::max prim::min arange range
""")
# Anything else gives NaN.
NEED_POSITIVE = _names("log log2 log10 log1p sqrt rsqrt")
