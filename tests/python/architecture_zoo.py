"""Architectures of torchvision, timm and transformers, each as small as its config allows."""

from collections.abc import Callable
from dataclasses import dataclass

import timm.models as tm
import torch
import torchvision.models as tv
import transformers
from torch import nn
from torchvision.models.googlenet import Inception
from transformers import AutoConfig


@dataclass(frozen=True)
class Architecture:
    library: str
    build: Callable[[], nn.Module]
    # For the first or the second call, the positional arguments or else the keywords.
    inputs: Callable[[int], tuple | dict]
    trains: bool = False


ZOO: dict[str, Architecture] = {}
CLASSES = {"num_classes": 5}


def images(first, second):
    """The sides of the images in two calls. The batch changes too."""
    return lambda call: (torch.randn(2 + call, 3, *[(first, second)[call]] * 2),)


def add(library, name, build, inputs=images(32, 48), trains=False):  # noqa: B008
    ZOO[name] = Architecture(library, build, inputs, trains)


# torchvision


def first_stages(model, count):
    """For a network that takes no config. Its features are cut short, and pooled."""
    return nn.Sequential(*model.features[:count], nn.AdaptiveAvgPool2d(2), nn.Flatten())


def mobilenet_v3():
    block = tv.mobilenetv3.InvertedResidualConfig
    blocks = [block(8, 3, 8, 8, True, "RE", 1, 1, 1.0), block(8, 5, 24, 16, True, "HS", 2, 1, 1.0)]
    return tv.MobileNetV3(blocks, 16, dropout=0.0, **CLASSES)


def efficientnet_v2():
    blocks = tv.efficientnet.FusedMBConvConfig(2, 3, 1, 8, 8, 1)
    return tv.EfficientNet(
        [blocks, tv.efficientnet.MBConvConfig(2, 3, 2, 8, 16, 1)], 0.0, **CLASSES
    )


def regnet():
    stages = tv.regnet.BlockParams([1, 1], [8, 16], [8, 8], [1.0, 1.0], [2, 2], se_ratio=0.25)
    return tv.RegNet(stages, stem_width=8, **CLASSES)


def convnext():
    stages = [tv.convnext.CNBlockConfig(8, 16, 1), tv.convnext.CNBlockConfig(16, None, 1)]
    return tv.ConvNeXt(stages, **CLASSES)


def swin():
    return tv.SwinTransformer([4, 4], 8, [2], [2], [4, 4], stochastic_depth_prob=0.0, **CLASSES)


def shufflenet():
    unit = tv.shufflenetv2.InvertedResidual
    return nn.Sequential(nn.Conv2d(3, 8, 3), unit(8, 16, 2), unit(16, 16, 1))


def googlenet():
    return nn.Sequential(nn.MaxPool2d(3, 2, ceil_mode=True), Inception(3, *[4] * 6))


def resnet_stages(*names):
    backbone = tv.ResNet(tv.resnet.BasicBlock, [1, 1, 1, 1])
    return tv._utils.IntermediateLayerGetter(backbone, dict(names))


def deeplab():
    head = nn.Sequential(tv.segmentation.deeplabv3.ASPP(64, [2, 3], 8), nn.Conv2d(8, 5, 1))
    return tv.segmentation.DeepLabV3(resnet_stages(("layer1", "out")), head)


def lraspp():
    backbone = resnet_stages(("layer1", "low"), ("layer2", "high"))
    return tv.segmentation.LRASPP(backbone, 64, 128, 5, 8)


class RetinaNet(nn.Module):
    """The detector up to its scores and box offsets: a feature pyramid, and the two heads."""

    def __init__(self):
        super().__init__()
        backbone = tv.ResNet(tv.resnet.BasicBlock, [1, 1, 1, 1])
        levels = {"layer1": "0", "layer2": "1"}
        self.pyramid = tv.detection.backbone_utils.BackboneWithFPN(backbone, levels, [64, 128], 8)
        self.head = tv.detection.retinanet.RetinaNetHead(8, 2, 3)

    def forward(self, pixels):
        return self.head(list(self.pyramid(pixels).values()))


def clips(call):
    return (torch.randn(2, 3, 4 + 2 * call, 16, 16),)


def video_resnet():
    video = tv.video.resnet
    return nn.Sequential(video.R2Plus1dStem(), video.BasicBlock(64, 64, video.Conv3DSimple))


for name, build, *more in [
    ("alexnet", lambda: first_stages(tv.AlexNet(), 6), images(67, 83)),
    ("vgg", lambda: tv.vgg.make_layers([8, "M", 16, 16, "M"], batch_norm=True)),
    ("resnet", lambda: resnet_stages(("layer2", "out")), images(32, 48), True),
    ("resnext", lambda: nn.Sequential(nn.Conv2d(3, 32, 3), tv.resnet.Bottleneck(32, 8, groups=4))),
    ("densenet", lambda: tv.DenseNet(4, (2, 1), 8, 2, **CLASSES)),
    ("squeezenet", lambda: first_stages(tv.SqueezeNet("1_1"), 5)),
    ("googlenet", googlenet),
    ("shufflenet_v2", shufflenet),
    ("mobilenet_v2", lambda: tv.MobileNetV2(5, 0.25, [[1, 32, 1, 1], [4, 32, 1, 2]])),
    ("mobilenet_v3", mobilenet_v3, images(32, 48), True),
    ("mnasnet", lambda: tv.MNASNet(0.25).layers[:8]),
    ("efficientnet_v2", efficientnet_v2),
    ("regnet", regnet),
    ("convnext", convnext, images(32, 48), True),
    ("vit", lambda: tv.VisionTransformer(16, 4, 1, 2, 16, 32, **CLASSES), images(16, 16)),
    ("swin", swin),
    ("deeplab_v3", deeplab),
    ("lraspp", lraspp),
    ("retinanet", RetinaNet),
    ("video_resnet", video_resnet, clips),
]:
    add("torchvision", name, build, *more)


# timm


def of_one_size(model, **config):
    """For a model whose weights fix the size of its images."""
    return lambda: model(img_size=16, patch_size=4, embed_dim=16, **config, **CLASSES), images(
        16, 16
    )


def nfnet():
    sizes = {"depths": (1, 1), "channels": (16, 32), "stem_chs": 16, "group_size": 8}
    config = tm.nfnet.NfCfg(**sizes, attn_layer="eca", attn_kwargs={}, act_layer="gelu")
    return tm.NormFreeNet(config, **CLASSES)


def byobnet(*kinds, **config):
    blocks = tuple(tm.ByoBlockCfg(type=kind, d=1, c=16, s=2, br=0.5) for kind in kinds)
    return lambda: tm.ByobNet(tm.ByoModelCfg(blocks=blocks, stem_chs=8, **config), **CLASSES)


def poolformer():
    return tm.MetaFormer(depths=[1, 1], dims=[8, 16], **CLASSES)


def pyramid_transformer():
    stages = {"depths": (1, 1), "embed_dims": (8, 16), "num_heads": (1, 2), "sr_ratios": (2, 1)}
    return tm.PyramidVisionTransformerV2(**stages, mlp_ratios=(2, 2), **CLASSES)


def residual(block, **config):
    return lambda: tm.ResNet(block, (1,) * 4, channels=(16,) * 4, **config, **CLASSES)


TRANSFORMER = {"depth": 1, "num_heads": 2}

for name, build, *more in [
    ("mlp_mixer", *of_one_size(tm.MlpMixer, num_blocks=1), True),
    ("deit", *of_one_size(tm.VisionTransformerDistilled, **TRANSFORMER)),
    ("beit", *of_one_size(tm.Beit, use_rel_pos_bias=True, init_values=0.1, **TRANSFORMER)),
    ("cait", *of_one_size(tm.Cait, depth_token_only=1, **TRANSFORMER)),
    ("eva", *of_one_size(tm.Eva, use_rot_pos_emb=True, swiglu_mlp=True, **TRANSFORMER)),
    ("xcit", lambda: tm.Xcit(patch_size=8, embed_dim=16, cls_attn_layers=1, **TRANSFORMER)),
    ("convmixer", lambda: tm.ConvMixer(16, 1, kernel_size=5, patch_size=4, **CLASSES)),
    ("poolformer", poolformer),
    ("pvt_v2", pyramid_transformer),
    ("focalnet", lambda: tm.FocalNet(embed_dim=8, depths=(1,), **CLASSES)),
    ("nfnet", nfnet),
    ("repvgg", byobnet("rep", "rep", stem_type="rep")),
    ("res2net", residual(tm.res2net.Bottle2neck, base_width=16, block_args={"scale": 3})),
    ("resnest", residual(tm.resnest.ResNestBottleneck, block_args={"radix": 2, "avd": True})),
]:
    add("timm", name, build, *more)


# transformers

VOCABULARY = {"vocab_size": 50, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
ENCODER = {
    "hidden_size": 16,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
}
DECODER = {**ENCODER, **VOCABULARY, "num_key_value_heads": 1, "head_dim": 8}
BOTH_HALVES = {
    f"{half}_{setting}": value
    for half in ("encoder", "decoder")
    for setting, value in {"layers": 1, "attention_heads": 2, "ffn_dim": 32}.items()
}
BACKBONE = {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1], "layer_type": "basic"}


def tokens(call, length=9):
    return torch.randint(3, 50, (2 + call, length + 4 * call))


def padded(call):
    ids = tokens(call)
    mask = torch.ones_like(ids)
    mask[1, -3:] = 0
    return {"input_ids": ids, "attention_mask": mask}


def plain(call):
    return {"input_ids": tokens(call)}


def translation(call):
    return padded(call) | {"decoder_input_ids": tokens(call, 5)}


def pictures(first, second):
    return lambda call: {"pixel_values": images(first, second)(call)[0]}


def sound(call):
    return {"input_values": torch.randn(2 + call, 200 + 90 * call)}


def spectrogram(call):
    return {"input_features": torch.randn(2 + call, 8, 20), "decoder_input_ids": tokens(call, 5)}


def captioned(call):
    return padded(call) | pictures(16, 16)(call)


def configured(kind, loader="AutoModel", **config):
    def build():
        settings = AutoConfig.for_model(kind, use_cache=False, **config)
        return getattr(transformers, loader).from_config(settings)

    return build


def detr():
    backbone = AutoConfig.for_model("resnet", out_features=["stage2"], **BACKBONE)
    sizes = {"d_model": 16, "num_queries": 4, "num_labels": 3, **BOTH_HALVES}
    return configured("detr", "AutoModelForObjectDetection", backbone_config=backbone, **sizes)()


def wav2vec2():
    model = configured("wav2vec2", **ENCODER, **WAV2VEC2)()
    model.freeze_feature_encoder()  # As in fine-tuning. Dynamo cannot trace its training.
    return model


def upernet():
    backbone = AutoConfig.for_model("resnet", out_features=["stage1", "stage2"], **BACKBONE)
    sizes = {"hidden_size": 8, "pool_scales": [1, 2], "use_auxiliary_head": False}
    return configured(
        "upernet", "AutoModelForSemanticSegmentation", backbone_config=backbone, **sizes
    )()


WAV2VEC2 = {"conv_dim": [8, 8], "conv_stride": [5, 2], "conv_kernel": [10, 3], "mask_time_prob": 0}
WAV2VEC2 |= {"num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
EXPERTS = {"num_experts_per_tok": 2}
CLIP = {"text_config": ENCODER | VOCABULARY, "projection_dim": 8}
CLIP["vision_config"] = ENCODER | {"image_size": 16, "patch_size": 8}
SEGFORMER = {"num_encoder_blocks": 2, "depths": [1, 1], "sr_ratios": [2, 1], "strides": [4, 2]}
SEGFORMER |= {"hidden_sizes": [8, 16], "patch_sizes": [7, 3], "num_attention_heads": [1, 2]}
SEGFORMER |= {"mlp_ratios": [2, 2], "decoder_hidden_size": 8}

for kind, config, *more in [
    ("bert", ENCODER | VOCABULARY, padded, True),
    ("roberta", ENCODER | VOCABULARY, padded),
    ("albert", ENCODER | VOCABULARY | {"embedding_size": 8}, padded),
    ("distilbert", VOCABULARY | {"dim": 16, "n_heads": 2, "hidden_dim": 32, "n_layers": 1}, padded),
    (
        "deberta-v2",
        ENCODER
        | VOCABULARY
        | {"relative_attention": True, "position_buckets": 8, "pos_att_type": ["c2p", "p2c"]},
        padded,
    ),
    ("mpnet", ENCODER | VOCABULARY, padded),
    ("gpt2", VOCABULARY | {"n_embd": 16, "n_head": 2, "n_layer": 1}, plain, True),
    ("gpt_neox", ENCODER | VOCABULARY, padded),
    ("bloom", VOCABULARY | {"hidden_size": 16, "n_head": 2, "n_layer": 1}, padded),
    ("llama", DECODER, padded, True),
    ("mistral", DECODER | {"sliding_window": 4}, padded),
    ("qwen3", DECODER, padded),
    ("gemma2", DECODER | {"sliding_window": 4}, padded),
    ("phi3", DECODER, padded),
    ("mixtral", DECODER | EXPERTS | {"num_local_experts": 4}, padded),
    ("qwen3_moe", DECODER | EXPERTS | {"num_experts": 4, "moe_intermediate_size": 16}, padded),
    (
        "mamba",
        VOCABULARY | {"hidden_size": 8, "state_size": 4, "num_hidden_layers": 1},
        lambda call: {"input_ids": tokens(call, 3)},
    ),
    (
        "t5",
        VOCABULARY | {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_heads": 2, "num_layers": 1},
        translation,
        True,
    ),
    ("bart", VOCABULARY | BOTH_HALVES | {"d_model": 16}, translation),
    (
        "whisper",
        VOCABULARY | BOTH_HALVES | {"d_model": 16, "num_mel_bins": 8, "max_source_positions": 10},
        spectrogram,
    ),
    ("clip", CLIP, captioned),
    ("dinov2", ENCODER | {"image_size": 16, "patch_size": 4}, pictures(16, 24)),
    ("segformer", SEGFORMER, pictures(32, 48)),
]:
    add("transformers", kind, configured(kind, **config), *more)
add("transformers", "wav2vec2", wav2vec2, sound, trains=True)
add("transformers", "detr", detr, pictures(32, 48))
add("transformers", "upernet", upernet, pictures(32, 48))


# None of the three libraries has a UNet.


class UNet(nn.Module):
    """Two levels, as diffusion models have them: group norms, a timestep and attention below."""

    def __init__(self):
        super().__init__()
        self.down, self.middle, self.up = self.block(3, 8), self.block(8, 16), self.block(16, 8)
        self.time = nn.Linear(8, 16)
        self.qkv = nn.Conv2d(16, 48, 1)
        self.upsample = nn.ConvTranspose2d(16, 8, 2, stride=2)

    @staticmethod
    def block(given, made):
        return nn.Sequential(nn.Conv2d(given, made, 3, padding=1), nn.GroupNorm(2, made), nn.SiLU())

    def forward(self, pixels):
        skip = self.down(pixels)
        angles = pixels.mean((1, 2, 3))[:, None] * torch.exp(-torch.arange(4.0))
        time = self.time(torch.cat([angles.sin(), angles.cos()], 1))
        low = self.middle(nn.functional.max_pool2d(skip, 2)) + time[:, :, None, None]
        q, k, v = self.qkv(low).flatten(2).mT.unsqueeze(1).chunk(3, -1)
        low = low + nn.functional.scaled_dot_product_attention(q, k, v).mT.reshape(low.shape)
        return self.up(torch.cat([skip, self.upsample(low)], 1))


add("torch.nn", "unet", UNet, images(16, 24), trains=True)
