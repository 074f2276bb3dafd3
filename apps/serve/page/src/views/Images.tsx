import { useState } from "preact/hooks";
import { call } from "../api";
import { useAction } from "../hooks";
import { Trouble } from "./parts";

type Pasted = { image: number; url: string };

/** The images that were pasted into a field. Each goes to the server at once, and a request names them by number. */
export function useImages() {
  const [pasted, setPasted] = useState<Pasted[]>([]);
  const { act, isBusy, problem } = useAction();
  const send = async (file: File) => {
    const { image } = await call<{ image: number }>("/images", file);
    setPasted((all) => [...all, { image, url: URL.createObjectURL(file) }]);
  };
  const onPaste = (event: ClipboardEvent) => {
    const files = [...(event.clipboardData?.files ?? [])].filter((file) => file.type.startsWith("image/"));
    if (files.length) act(() => Promise.all(files.map(send)));
  };
  const shown = (
    <>
      <Trouble problem={problem} />
      {pasted.length > 0 && (
        <div class="inline images">
          {pasted.map((one) => (
            <button key={one.image} type="button" onClick={() => setPasted(pasted.filter((other) => other !== one))}>
              <img src={one.url} alt="Pasted" /> Remove
            </button>
          ))}
        </div>
      )}
    </>
  );
  return { numbers: pasted.map(({ image }) => image), isBusy, onPaste, shown, clear: () => setPasted([]) };
}
