from streamdeid.media import array_frame


def rendered(pack, seen, latent):
    return pack.render_many([seen], latent[None])[0].on_host()


def pasted(patch, rgb):
    patch.paste_into(frame := array_frame(rgb, 0, 0.0))
    return frame.rgb()
